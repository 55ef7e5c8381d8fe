#include <immintrin.h>

#include "widening.h"

namespace llmkit {
namespace {

struct Avx512 {
  static constexpr const char* kName = "avx512";
  typedef float Vec __attribute__((vector_size(64)));
  typedef uint32_t Words __attribute__((vector_size(64)));
  static constexpr size_t kRows = 8;
  static constexpr size_t kVectors = 3;
  static constexpr bool kFetchesPanelForOneRow = true;

  // The loaders use the masked instructions, because the plain ones draw a false warning from GCC 12.
  static constexpr __mmask16 kAllLanes = 0xffff;

  static Vec loadBf16(const char* weights) {
    return (Vec)((Words)_mm512_maskz_cvtepu16_epi32(kAllLanes, loadHalves(weights)) << 16);
  }

  static Vec loadFp16(const char* weights) {
    return _mm512_maskz_cvtph_ps(kAllLanes, loadHalves(weights));
  }

  static __m256i loadHalves(const char* weights) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(weights));
  }
};

}  // namespace

const Kernel* avx512Kernel(WeightFormat format) { return wideningKernel<Avx512>(format); }

}  // namespace llmkit
