#include <immintrin.h>

#include "tile.h"

namespace llmkit {
namespace {

struct Avx2 {
  typedef float Vec __attribute__((vector_size(32)));
  // Seven loads for twelve multiply-adds, and usual batch sizes leave no short tile.
  static constexpr size_t kRows = 4;
  static constexpr size_t kVectors = 3;
  // One row of fp32 reads memory in a single stream, which Zen 3 prefetches better unaided.
  static constexpr bool kFetchesPanelForOneRow = false;

  static Vec loadBf16(const char* p) { return (Vec)_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves(p)), 16); }
  static Vec loadFp16(const char* p) { return _mm256_cvtph_ps(halves(p)); }
  static __m128i halves(const char* p) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(p)); }
};

}  // namespace

const Kernel kAvx2[3] = LLMKIT_WIDENING_KERNELS(Avx2, "avx2");

}  // namespace llmkit
