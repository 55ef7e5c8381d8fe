#include <immintrin.h>

#include "integer_tile.h"
#include "widening.h"

namespace llmkit {
namespace {

struct Avx2 {
  static constexpr const char* kName = "avx2";
  typedef float Vec __attribute__((vector_size(32)));

  static Vec loadBf16(const char* weights) {
    return (Vec)_mm256_slli_epi32(_mm256_cvtepu16_epi32(loadAs<__m128i>(weights)), 16);
  }

  static Vec loadFp16(const char* weights) { return _mm256_cvtph_ps(loadAs<__m128i>(weights)); }

  static Vec loadE4m3(const char* weights) {
    const __m128i shifted = _mm_slli_epi16(_mm_cvtepi8_epi16(loadEightBytes(weights)), kE4m3ToFp16Shift);
    return _mm256_cvtph_ps(_mm_and_si128(shifted, _mm_set1_epi16(kE4m3InFp16Mask)));
  }

  static __m128i loadEightBytes(const char* bytes) { return _mm_cvtsi64_si128(loadAs<int64_t>(bytes)); }
};

struct Avx2Floats : Avx2 {
  // A tile of 4 x 3 takes seven loads for twelve multiply-adds, and usual batch sizes leave no short tile.
  static constexpr size_t kRows = 4;
  static constexpr size_t kVectors = 3;
  // One row of fp32 reads memory in a single stream, which Zen 3 prefetches better unaided.
  static constexpr bool kFetchesPanelForOneRow = false;
};

// VPMADDUBSW adds pairs of products in 16 bits. Narrow codes stay in those lanes for a whole run, where a sum may
// wrap on the way, and is widened once. Wide codes would saturate it, so their signs move to the activations.
struct Avx2Integers : Avx2 {
  typedef int32_t Ints __attribute__((vector_size(32)));
  typedef uint32_t Words __attribute__((vector_size(32)));
  static constexpr size_t kRows = 4;
  static constexpr size_t kVectors = 2;
  static constexpr int kWideBias = 0;

  template <bool IsWide>
  static Ints dot(Ints sums, Ints codes, Ints activations) {
    const auto w = (__m256i)codes;
    const auto x = (__m256i)activations;
    if constexpr (IsWide) {
      sums += addPairs(_mm256_maddubs_epi16(_mm256_abs_epi8(w), _mm256_sign_epi8(x, w)));
    } else {
      sums = (Ints)_mm256_add_epi16((__m256i)sums, _mm256_maddubs_epi16(w, x));
    }
    // GCC would otherwise do all of a run's multiplications first, and run out of registers.
    asm("" : "+x"(sums));
    return sums;
  }

  static int32_t startOf(int32_t firstPairs, int32_t secondPairs) {
    return static_cast<uint16_t>(firstPairs) | static_cast<uint32_t>(secondPairs) << 16;
  }

  template <bool IsWide>
  static Ints finish(Ints sums) {
    return IsWide ? sums : addPairs((__m256i)sums);
  }

  static Ints addPairs(__m256i halves) { return (Ints)_mm256_madd_epi16(halves, _mm256_set1_epi16(1)); }

  static Ints lookUp(const int8_t* table, Ints nibbles) {
    return (Ints)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(loadAs<__m128i>(table)), (__m256i)nibbles);
  }

  static Ints loadInt8(const char* bytes) { return (Ints)_mm256_cvtepi8_epi32(loadEightBytes(bytes)); }
};

}  // namespace

const FloatKernel* avx2Kernel(FloatType type) { return wideningKernel<Avx2Floats>(type); }

const IntegerKernel* avx2Kernel(CodeType type, size_t runLength) { return integerKernel<Avx2Integers>(type, runLength); }

}  // namespace llmkit
