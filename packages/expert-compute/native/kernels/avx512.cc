#include <immintrin.h>

#include "tile.h"

namespace llmkit {
namespace {

struct Avx512 {
  typedef float Vec __attribute__((vector_size(64)));
  typedef uint32_t Words __attribute__((vector_size(64)));
  static constexpr size_t kRows = 8;
  static constexpr size_t kVectors = 3;
  static constexpr bool kFetchesPanelForOneRow = true;

  // The masked forms, because the plain ones draw a false warning from GCC 12.
  static Vec loadBf16(const char* p) { return (Vec)((Words)_mm512_maskz_cvtepu16_epi32(0xffff, halves(p)) << 16); }
  static Vec loadFp16(const char* p) { return _mm512_maskz_cvtph_ps(0xffff, halves(p)); }
  static __m256i halves(const char* p) { return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(p)); }
};

}  // namespace

const Kernel kAvx512[3] = LLMKIT_WIDENING_KERNELS(Avx512, "avx512");

}  // namespace llmkit
