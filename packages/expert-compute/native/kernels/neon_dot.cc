// SDOT adds four products of signed bytes to each lane. A narrow code with its bias is still below 128.
#include "integer_tile.h"
#include "neon.h"

namespace llmkit {
namespace {

struct NeonDot : Neon {
  static constexpr const char* kName = "neon-dot";
  typedef int32_t Ints __attribute__((vector_size(16)));
  typedef uint32_t Words __attribute__((vector_size(16)));
  // The integer and the float sums of 3 x 4 take 24 of the 32 registers.
  static constexpr size_t kRows = 3;
  static constexpr size_t kVectors = 4;
  static constexpr int kWideBias = 0;

  template <bool IsWide>
  static Ints dot(Ints sums, Ints codes, Ints activations) {
    return (Ints)vdotq_s32((int32x4_t)sums, (int8x16_t)codes, (int8x16_t)activations);
  }

  static int32_t startOf(int32_t firstPairs, int32_t secondPairs) { return firstPairs + secondPairs; }

  template <bool IsWide>
  static Ints finish(Ints sums) {
    return sums;
  }

  static Ints lookUp(const int8_t* table, Ints nibbles) { return (Ints)vqtbl1q_s8(vld1q_s8(table), (uint8x16_t)nibbles); }

  static Ints loadInt8(const char* bytes) { return (Ints)vmovl_s16(loadFourBytes(bytes)); }
};

}  // namespace

const IntegerKernel* neonDotKernel(CodeType type, size_t runLength) { return integerKernel<NeonDot>(type, runLength); }

}  // namespace llmkit
