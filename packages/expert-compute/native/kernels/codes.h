// How a kernel reads each type of code from a panel, whose layout integer_matrix.h gives.
//
// x86 multiplies unsigned bytes by signed ones. A narrow code is therefore read as its number plus a bias, and each
// run's sums start from minus the bias times the run's activations. A wide code takes all of a signed byte.
#pragma once

#include "../kernel.h"

namespace llmkit {
namespace {

// Twice the E2M1 values, plus a bias of 12.
alignas(16) constexpr int8_t kFp4Table[16] = {12, 13, 14, 15, 16, 18, 20, 24, 12, 11, 10, 9, 8, 6, 4, 0};
// The values of GGUF's IQ4_NL and IQ4_XS.
alignas(16) constexpr int8_t kIq4Table[16] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

struct CodeTraits {
  size_t bits;
  int bias = 0;
  bool isWide = false;
  // Whether the weights have minimums. Such codes count from zero, so their minimums give the bias back.
  bool hasMins = false;
  // What a nibble is read as, if not as itself.
  const int8_t* table = nullptr;
  // What one unit of the integers is worth.
  float unit = 1;
};

// AVX2 sums half of a run in 16 bits. The biases keep every such sum within 16 * 16 * 127.
constexpr CodeTraits traitsOf(CodeType type) {
  switch (type) {
    case CodeType::int4: return {4, 8};
    case CodeType::uint4: return {4, 0, /* isWide */ false, /* hasMins */ true};
    case CodeType::fp4: return {4, 12, /* isWide */ false, /* hasMins */ false, kFp4Table, 0.5f};
    case CodeType::iq4: return {4, 0, /* isWide */ true, /* hasMins */ false, kIq4Table};
    case CodeType::int5: return {5, 16};
    case CodeType::uint5: return {5, 16, /* isWide */ false, /* hasMins */ true};
    case CodeType::int6: return {6, 32};
    case CodeType::int8: return {8, 0, /* isWide */ true};
  }
  unknownEnumerator();
}

template <class IsaOfCodes, CodeType Type, size_t RunLength>
struct PackedCodes {
  using Isa = IsaOfCodes;
  using Ints = typename Isa::Ints;
  using Words = typename Isa::Words;
  static constexpr CodeTraits kTraits = traitsOf(Type);
  static constexpr size_t kRunLength = RunLength;
  static constexpr size_t kSteps = RunLength / kStepActivationBytes;
  static constexpr size_t kLanes = sizeof(Ints) / kStepActivationBytes;
  static constexpr size_t kPanelWidth = kLanes * Isa::kVectors;
  static constexpr size_t kPlaneBytes = kPanelWidth * kStepActivationBytes;
  static constexpr size_t kPlanes = kSteps * kTraits.bits / 8;
  // From one run's first plane to the next one's.
  static constexpr size_t kRunStride = kPlaneBytes;
  static constexpr int kBias = kTraits.isWide ? Isa::kWideBias : kTraits.bias;

  // One step's codes for one vector of columns, a byte each. `step` is a constant once the tile is unrolled.
  static inline __attribute__((always_inline)) Ints load(const char* run, size_t planeStride, size_t step, size_t vector) {
    const auto plane = [&](size_t index) { return loadAs<Words>(run + index * planeStride + vector * sizeof(Words)); };
    if constexpr (kTraits.bits == 8) return (Ints)plane(step);

    constexpr uint32_t kEachByte = 0x01010101;
    Words codes = plane(step / 2) >> (step % 2 * 4) & 0x0f * kEachByte;
    if constexpr (kTraits.bits == 5 || kTraits.bits == 6) {
      constexpr size_t kHighBits = kTraits.bits - 4;
      constexpr uint32_t kHighMask = ((1 << kHighBits) - 1) << 4;
      const size_t position = step * kHighBits;
      const Words high = plane(kSteps / 2);
      codes |= (position < 4 ? high << (4 - position) : high >> (position - 4)) & kHighMask * kEachByte;
    }
    if constexpr (kTraits.table != nullptr) return Isa::lookUp(kTraits.table, (Ints)codes);
    return (Ints)codes;
  }
};

// The same codes after they were unpacked to a byte each, which pays where many rows read them.
template <class Packed>
struct UnpackedCodes : Packed {
  using Ints = typename Packed::Ints;
  static constexpr size_t kRunStride = Packed::kPanelWidth * Packed::kRunLength;

  static inline __attribute__((always_inline)) Ints load(const char* run, size_t, size_t step, size_t vector) {
    return loadAs<Ints>(run + step * Packed::kPlaneBytes + vector * sizeof(Ints));
  }

  static void unpack(const char* packed, size_t planeStride, size_t runs, char* unpacked) {
    for (size_t run = 0; run < runs; run++) {
#pragma GCC unroll 32
      for (size_t i = 0; i < Packed::kSteps * Packed::Isa::kVectors; i++) {
        const Ints codes = Packed::load(packed, planeStride, i / Packed::Isa::kVectors, i % Packed::Isa::kVectors);
        std::memcpy(unpacked + i * sizeof codes, &codes, sizeof codes);
      }
      packed += Packed::kRunStride;
      unpacked += kRunStride;
    }
  }
};

}  // namespace
}  // namespace llmkit
