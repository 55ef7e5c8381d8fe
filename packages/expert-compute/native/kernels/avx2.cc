#include <immintrin.h>

#include "widening.h"

namespace llmkit {
namespace {

struct Avx2 {
  static constexpr const char* kName = "avx2";
  typedef float Vec __attribute__((vector_size(32)));
  // A tile of 4 x 3 takes seven loads for twelve multiply-adds, and usual batch sizes leave no short tile.
  static constexpr size_t kRows = 4;
  static constexpr size_t kVectors = 3;
  // One row of fp32 reads memory in a single stream, which Zen 3 prefetches better unaided.
  static constexpr bool kFetchesPanelForOneRow = false;

  static Vec loadBf16(const char* weights) {
    return (Vec)_mm256_slli_epi32(_mm256_cvtepu16_epi32(loadHalves(weights)), 16);
  }

  static Vec loadFp16(const char* weights) {
    return _mm256_cvtph_ps(loadHalves(weights));
  }

  static __m128i loadHalves(const char* weights) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(weights));
  }
};

}  // namespace

const Kernel* avx2Kernel(WeightFormat format) { return wideningKernel<Avx2>(format); }

}  // namespace llmkit
