// VPDPBUSD adds four products of an unsigned and a signed byte to each lane, in 32 bits.
#include "avx512.h"
#include "integer_tile.h"

namespace llmkit {
namespace {

struct Avx512Vnni : Avx512 {
  static constexpr const char* kName = "avx512-vnni";
  typedef int32_t Ints __attribute__((vector_size(64)));
  // Twelve sums in flight hide the instruction's latency, and their float sums fit in the other registers.
  static constexpr size_t kRows = 6;
  static constexpr size_t kVectors = 2;
  // Flipping a signed byte's top bit adds this to it, and makes it unsigned.
  static constexpr int kWideBias = 128;

  template <bool IsWide>
  static Ints dot(Ints sums, Ints codes, Ints activations) {
    const Words unsignedCodes = IsWide ? (Words)codes ^ 0x80808080 : (Words)codes;
    return (Ints)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)unsignedCodes, (__m512i)activations);
  }

  static int32_t startOf(int32_t firstPairs, int32_t secondPairs) { return firstPairs + secondPairs; }

  template <bool IsWide>
  static Ints finish(Ints sums) {
    return sums;
  }

  static Ints lookUp(const int8_t* table, Ints nibbles) {
    return (Ints)_mm512_shuffle_epi8(_mm512_maskz_broadcast_i32x4(kAllLanes, loadAs<__m128i>(table)), (__m512i)nibbles);
  }

  static Ints loadInt8(const char* bytes) { return (Ints)_mm512_maskz_cvtepi8_epi32(kAllLanes, loadAs<__m128i>(bytes)); }
};

}  // namespace

const IntegerKernel* avx512VnniKernel(CodeType type, size_t runLength) {
  return integerKernel<Avx512Vnni>(type, runLength);
}

}  // namespace llmkit
