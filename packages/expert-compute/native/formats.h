// The layouts that weights are held in, and the names and sizes of every type.
//
// Code that depends on one of these enums switches over it without a default, and sources.js makes a missing case a
// compile error. JavaScript gives each by name, and addon.cc refuses a name that `nameOf` does not give.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "activation_types.h"

namespace llmkit {

// Weights that a kernel widens and multiplies as floats. Only e4m3 has scales.
enum class FloatType { fp32, bf16, fp16, e4m3 };

// Weights that a kernel multiplies as integers. src/quantized/codes.ts gives the number that each code stands for.
enum class CodeType { int4, uint4, fp4, iq4, int5, uint5, int6, int8 };

// How a group's scale is stored. With `superblock` it is a byte, which an fp16 for each 256 weights multiplies.
enum class ScaleType { fp32, bf16, fp16, e8m0, e4m3, superblock };

// How the minimum that is subtracted from a group's weights is stored. A zero point is a byte times the scale.
enum class MinType { none, fp16, zeroPoint, superblock };

// A weight is factor * scale * number(code) - min. This is `QuantizedLayout` in src/quantized/layout.ts.
struct Scaling {
  // The neighbouring weights of a row that share a scale and a minimum.
  size_t groupSize = 0;
  ScaleType scaleType = ScaleType::fp32;
  MinType minType = MinType::none;
  float factor = 1;
};

// One row of a matrix, as JavaScript hands it over. Only a quantised row has more than `weights`.
struct StoredRow {
  // Floats, or a byte for each code.
  const char* weights;
  // One for each group, with the value that is to be stored.
  const float* scales = nullptr;
  const float* mins = nullptr;
  // One for each superblock.
  const float* superScales = nullptr;
  const float* superMins = nullptr;
};

// Each file gets its own copies: the linker must not share one that was compiled for a wider instruction set.
namespace {

// Follows a switch that has returned for every enumerator.
[[noreturn]] inline void unknownEnumerator() { std::abort(); }

// Each `nameOf` gives null for a value past the last enumerator, which lets a loop visit them all.
constexpr const char* nameOf(DType dtype) {
  switch (dtype) {
    case DType::fp32: return "fp32";
    case DType::bf16: return "bf16";
    case DType::fp16: return "fp16";
  }
  return nullptr;
}

constexpr const char* nameOf(FloatType type) {
  switch (type) {
    case FloatType::fp32: return "fp32";
    case FloatType::bf16: return "bf16";
    case FloatType::fp16: return "fp16";
    case FloatType::e4m3: return "e4m3";
  }
  return nullptr;
}

constexpr const char* nameOf(CodeType type) {
  switch (type) {
    case CodeType::int4: return "int4";
    case CodeType::uint4: return "uint4";
    case CodeType::fp4: return "fp4";
    case CodeType::iq4: return "iq4";
    case CodeType::int5: return "int5";
    case CodeType::uint5: return "uint5";
    case CodeType::int6: return "int6";
    case CodeType::int8: return "int8";
  }
  return nullptr;
}

constexpr const char* nameOf(ScaleType type) {
  switch (type) {
    case ScaleType::fp32: return "fp32";
    case ScaleType::bf16: return "bf16";
    case ScaleType::fp16: return "fp16";
    case ScaleType::e8m0: return "e8m0";
    case ScaleType::e4m3: return "e4m3";
    case ScaleType::superblock: return "superblock";
  }
  return nullptr;
}

constexpr const char* nameOf(MinType type) {
  switch (type) {
    case MinType::none: return "none";
    case MinType::fp16: return "fp16";
    case MinType::zeroPoint: return "zero-point";
    case MinType::superblock: return "superblock";
  }
  return nullptr;
}

constexpr const char* nameOf(ActivationKind kind) {
  switch (kind) {
    case ActivationKind::silu: return "silu";
    case ActivationKind::swigluOai: return "swiglu-oai";
    case ActivationKind::geluTanh: return "gelu-tanh";
    case ActivationKind::situ: return "situ";
    case ActivationKind::relu2: return "relu2";
  }
  return nullptr;
}

template <class Enum>
std::optional<Enum> enumeratorNamed(std::string_view name) {
  for (int index = 0; nameOf(static_cast<Enum>(index)); index++) {
    if (name == nameOf(static_cast<Enum>(index))) return static_cast<Enum>(index);
  }
  return std::nullopt;
}

constexpr size_t bytesPerElement(DType dtype) {
  switch (dtype) {
    case DType::fp32: return 4;
    case DType::bf16: return 2;
    case DType::fp16: return 2;
  }
  unknownEnumerator();
}

constexpr size_t bytesPerWeight(FloatType type) {
  switch (type) {
    case FloatType::fp32: return 4;
    case FloatType::bf16: return 2;
    case FloatType::fp16: return 2;
    case FloatType::e4m3: return 1;
  }
  unknownEnumerator();
}

constexpr size_t bytesPerScale(ScaleType type) {
  switch (type) {
    case ScaleType::fp32: return 4;
    case ScaleType::bf16: return 2;
    case ScaleType::fp16: return 2;
    case ScaleType::e8m0: return 1;
    case ScaleType::e4m3: return 1;
    case ScaleType::superblock: return 1;
  }
  unknownEnumerator();
}

constexpr size_t bytesPerMin(MinType type) {
  switch (type) {
    case MinType::none: return 0;
    case MinType::fp16: return 2;
    case MinType::zeroPoint: return 1;
    case MinType::superblock: return 1;
  }
  unknownEnumerator();
}

}  // namespace
}  // namespace llmkit
