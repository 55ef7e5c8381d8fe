// Widens one panel's scales and minimums to floats. This is all that differs between formats with the same codes.
#pragma once

#include "codes.h"

namespace llmkit {
namespace {

template <class Codes>
struct PanelScales {
  using Isa = typename Codes::Isa;
  using Vec = typename Isa::Vec;
  using Words = typename Isa::Words;
  static constexpr size_t kVectors = Isa::kVectors;
  static constexpr size_t kMaxScales = kIntegerBlockDepth / Codes::kRunLength;

  Vec scales[kMaxScales][kVectors];
  Vec mins[Codes::kTraits.hasMins ? kMaxScales : 1][kVectors];

  explicit PanelScales(const IntegerProduct& product) : panel_(product.scales), layout_(*product.layout) {
    widenScales(product.scaling->scaleType, product.scaling->factor * Codes::kTraits.unit);
    if constexpr (Codes::kTraits.hasMins) widenMins(product.scaling->minType);
  }

 private:
  static Vec loadNumbers(const char* bytes) { return __builtin_convertvector(Isa::loadInt8(bytes), Vec); }

  // Calls `widen` with the address of each stored vector, its position in the panel, and its scale's number.
  template <size_t ValueBytes, class Widen>
  void fill(Vec (*to)[kVectors], size_t part, Widen widen) const {
    const size_t count = ((layout_.depth / Codes::kRunLength - 1) >> layout_.runsPerScaleLog2) + 1;
    const char* stored = panel_ + part;
    for (size_t index = 0; index < count; index++) {
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; v++) {
        to[index][v] = widen(stored, v, index);
        stored += Codes::kLanes * ValueBytes;
      }
    }
  }

  template <size_t ValueBytes, class Load>
  void fillScales(float factor, Load load) {
    fill<ValueBytes>(scales, layout_.scales, [&](const char* stored, size_t, size_t) { return load(stored) * factor; });
  }

  // Reads a byte for each group, and multiplies it by the superblock's fp16.
  void fillFromSuperblock(Vec (*to)[kVectors], size_t part, size_t superPart, float factor) const {
    Vec multipliers[kVectors];
    for (size_t v = 0; v < kVectors; v++) {
      multipliers[v] = Isa::loadFp16(panel_ + superPart + v * Codes::kLanes * sizeof(uint16_t)) * factor;
    }
    fill<1>(to, part, [&](const char* stored, size_t v, size_t) { return loadNumbers(stored) * multipliers[v]; });
  }

  void widenScales(ScaleType type, float factor) {
    switch (type) {
      case ScaleType::fp32:
        return fillScales<4>(factor, [](const char* stored) { return loadAs<Vec>(stored); });
      case ScaleType::bf16:
        return fillScales<2>(factor, [](const char* stored) { return Isa::loadBf16(stored); });
      case ScaleType::fp16:
        return fillScales<2>(factor, [](const char* stored) { return Isa::loadFp16(stored); });
      case ScaleType::e8m0:
        return fillScales<1>(factor, [](const char* stored) {
          return (Vec)(((Words)Isa::loadInt8(stored) & 0xff) << kFp32FractionBits);
        });
      case ScaleType::e4m3:
        return fillScales<1>(factor * kE4m3OverFp16, [](const char* stored) { return Isa::loadE4m3(stored); });
      case ScaleType::superblock:
        return fillFromSuperblock(scales, layout_.scales, layout_.superScales, factor);
    }
    unknownEnumerator();
  }

  void widenMins(MinType type) {
    switch (type) {
      case MinType::none:
        fill<0>(mins, layout_.mins, [](const char*, size_t, size_t) { return Vec{}; });
        break;
      case MinType::fp16:
        fill<2>(mins, layout_.mins, [](const char* stored, size_t, size_t) { return Isa::loadFp16(stored); });
        break;
      case MinType::zeroPoint:
        fill<1>(mins, layout_.mins, [&](const char* stored, size_t v, size_t index) {
          return loadNumbers(stored) * scales[index][v];
        });
        break;
      case MinType::superblock:
        fillFromSuperblock(mins, layout_.mins, layout_.superMins, 1);
        break;
    }
    if constexpr (Codes::kBias != 0) {
      fill<0>(mins, layout_.mins, [&](const char*, size_t v, size_t index) {
        return mins[index][v] - scales[index][v] * float{Codes::kBias};
      });
    }
  }

  const char* const panel_;
  const PanelLayout& layout_;
};

}  // namespace
}  // namespace llmkit
