// What the kernels for AVX-512 share: loads that widen a value for each lane.
#pragma once

#include <immintrin.h>

#include "../numbers.h"

namespace llmkit {
namespace {

struct Avx512 {
  typedef float Vec __attribute__((vector_size(64)));
  typedef uint32_t Words __attribute__((vector_size(64)));

  // The loaders use the masked instructions, because the plain ones draw a false warning from GCC 12.
  static constexpr __mmask16 kAllLanes = 0xffff;

  static Vec loadBf16(const char* weights) {
    return (Vec)((Words)_mm512_maskz_cvtepu16_epi32(kAllLanes, loadAs<__m256i>(weights)) << 16);
  }

  static Vec loadFp16(const char* weights) { return _mm512_maskz_cvtph_ps(kAllLanes, loadAs<__m256i>(weights)); }

  static Vec loadE4m3(const char* weights) {
    const __m256i shifted = _mm256_slli_epi16(_mm256_cvtepi8_epi16(loadAs<__m128i>(weights)), kE4m3ToFp16Shift);
    return _mm512_maskz_cvtph_ps(kAllLanes, _mm256_and_si256(shifted, _mm256_set1_epi16(kE4m3InFp16Mask)));
  }
};

}  // namespace
}  // namespace llmkit
