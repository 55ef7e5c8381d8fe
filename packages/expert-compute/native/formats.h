// The types of the activations, and the formats of the weights.
//
// Code that depends on either one switches over it without a default, and sources.js makes a missing case a compile
// error. JavaScript gives both by name, and addon.cc refuses a name that `nameOf` does not give.
#pragma once

#include <cstddef>
#include <cstdlib>

namespace llmkit {

// The type of the activations that go into an expert and come out of it. It is `DType` in @llmkit/tensor.
enum class DType { fp32, bf16, fp16 };

// How an expert's matrices are stored. It is `WeightFormat` in src/weight-format.ts.
enum class WeightFormat { fp32, bf16, fp16 };

// Each file gets its own copies: the linker must not share one that was compiled for a wider instruction set.
namespace {

// Follows a switch that has returned for every enumerator.
[[noreturn]] inline void unknownEnumerator() { std::abort(); }

// Null for a value past the last enumerator, which lets a loop visit them all.
constexpr const char* nameOf(DType dtype) {
  switch (dtype) {
    case DType::fp32: return "fp32";
    case DType::bf16: return "bf16";
    case DType::fp16: return "fp16";
  }
  return nullptr;
}

// Null for a value past the last enumerator, which lets a loop visit them all.
constexpr const char* nameOf(WeightFormat format) {
  switch (format) {
    case WeightFormat::fp32: return "fp32";
    case WeightFormat::bf16: return "bf16";
    case WeightFormat::fp16: return "fp16";
  }
  return nullptr;
}

constexpr size_t bytesPerElement(DType dtype) {
  switch (dtype) {
    case DType::fp32: return 4;
    case DType::bf16: return 2;
    case DType::fp16: return 2;
  }
  unknownEnumerator();
}

constexpr size_t bytesPerWeight(WeightFormat format) {
  switch (format) {
    case WeightFormat::fp32: return 4;
    case WeightFormat::bf16: return 2;
    case WeightFormat::fp16: return 2;
  }
  unknownEnumerator();
}

}  // namespace
}  // namespace llmkit
