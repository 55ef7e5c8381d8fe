// Kernels that widen the weights to fp32 as they load them, and keep the activations in fp32.
// `Isa` gives the name, the vector type and the tile's size that tile.h asks for, and a loader for each narrow type.
#pragma once

#include "tile.h"

namespace llmkit {
namespace {

template <class Isa, FloatType Type>
struct Widening : Isa {
  using Vec = typename Isa::Vec;
  static constexpr FloatType kWeightType = Type;
  static constexpr DType kActivationType = DType::fp32;

  // `Type` is a constant, so only one case is left in the tile.
  static Vec load(const char* weights) {
    switch (Type) {
      case FloatType::fp32: return loadAs<Vec>(weights);
      case FloatType::bf16: return Isa::loadBf16(weights);
      case FloatType::fp16: return Isa::loadFp16(weights);
      case FloatType::e4m3: return Isa::loadE4m3(weights);
    }
    unknownEnumerator();
  }

  // Subtracting zero changes no value, so it compiles to a bare broadcast.
  static Vec broadcast(const char* activation) { return loadAs<float>(activation) - Vec{}; }

  static Vec multiplyAdd(Vec sum, Vec a, Vec b) { return sum + a * b; }
};

template <class Isa>
const FloatKernel* wideningKernel(FloatType type) {
  switch (type) {
    case FloatType::fp32: return &kKernelOf<Widening<Isa, FloatType::fp32>>;
    case FloatType::bf16: return &kKernelOf<Widening<Isa, FloatType::bf16>>;
    case FloatType::fp16: return &kKernelOf<Widening<Isa, FloatType::fp16>>;
    case FloatType::e4m3: return &kKernelOf<Widening<Isa, FloatType::e4m3>>;
  }
  unknownEnumerator();
}

}  // namespace
}  // namespace llmkit
