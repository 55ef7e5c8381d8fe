// These kernels use no intrinsics: the compiler maps their vectors to whatever the architecture's baseline has.
#include "integer_tile.h"
#include "widening.h"

namespace llmkit {
namespace {

struct Portable {
  static constexpr const char* kName = "portable";
  typedef float Vec __attribute__((vector_size(16)));
  typedef int32_t Ints __attribute__((vector_size(16)));
  typedef uint32_t Words __attribute__((vector_size(16)));
  typedef uint16_t Halves __attribute__((vector_size(8)));

  static Vec loadBf16(const char* weights) {
    return (Vec)(__builtin_convertvector(loadAs<Halves>(weights), Words) << 16);
  }

  static Vec loadFp16(const char* weights) { return widenFp16(loadAs<Halves>(weights)); }

  static Vec loadE4m3(const char* weights) {
    const Words shifted = (Words)loadInt8(weights) << kE4m3ToFp16Shift;
    return widenFp16(__builtin_convertvector(shifted & static_cast<uint16_t>(kE4m3InFp16Mask), Halves));
  }

  static Vec widenFp16(Halves halves) {
    return Vec{fromFp16(halves[0]), fromFp16(halves[1]), fromFp16(halves[2]), fromFp16(halves[3])};
  }

  static Ints loadInt8(const char* bytes) {
    const auto* values = reinterpret_cast<const int8_t*>(bytes);
    return Ints{values[0], values[1], values[2], values[3]};
  }
};

struct PortableFloats : Portable {
  static constexpr size_t kRows = 5;
  static constexpr size_t kVectors = 2;
  static constexpr bool kFetchesPanelForOneRow = true;
};

struct PortableIntegers : Portable {
  typedef int16_t Shorts __attribute__((vector_size(16)));
  typedef uint16_t UnsignedShorts __attribute__((vector_size(16)));
  static constexpr size_t kRows = 2;
  static constexpr size_t kVectors = 2;
  static constexpr int kWideBias = 0;

  // Two products of signed bytes fit in 16 bits, since no activation is -128.
  template <bool IsWide>
  static Ints dot(Ints sums, Ints codes, Ints activations) {
    const auto lowBytes = [](Ints bytes) { return (Shorts)((UnsignedShorts)bytes << 8) >> 8; };
    const auto highBytes = [](Ints bytes) { return (Shorts)bytes >> 8; };
    const Shorts pairs = lowBytes(codes) * lowBytes(activations) + highBytes(codes) * highBytes(activations);
    return sums + ((Ints)((Words)pairs << 16) >> 16) + ((Ints)pairs >> 16);
  }

  static int32_t startOf(int32_t firstPairs, int32_t secondPairs) { return firstPairs + secondPairs; }

  template <bool IsWide>
  static Ints finish(Ints sums) {
    return sums;
  }

  // The loop is kept out of the tiles, where it would be unrolled many times over.
  __attribute__((noinline)) static Ints lookUp(const int8_t* table, Ints nibbles) {
    int8_t bytes[sizeof nibbles];
    std::memcpy(bytes, &nibbles, sizeof bytes);
    for (int8_t& byte : bytes) byte = table[byte];
    return loadAs<Ints>(bytes);
  }
};

}  // namespace

const FloatKernel* portableKernel(FloatType type) { return wideningKernel<PortableFloats>(type); }

const IntegerKernel* portableKernel(CodeType type, size_t runLength) {
  return integerKernel<PortableIntegers>(type, runLength);
}

}  // namespace llmkit
