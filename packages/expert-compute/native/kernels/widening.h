// Kernels that widen the weights to fp32 as they load them, and keep the activations in fp32.
// `Isa` gives the name, the vector type and the tile's size that tile.h asks for, and a loader for each narrow format.
#pragma once

#include "tile.h"

namespace llmkit {
namespace {

template <class Isa, WeightFormat Format>
struct Widening : Isa {
  using Vec = typename Isa::Vec;
  static constexpr WeightFormat kWeightFormat = Format;
  static constexpr DType kActivationType = DType::fp32;

  // `Format` is a constant, so only one case is left in the tile.
  static Vec load(const char* weights) {
    switch (Format) {
      case WeightFormat::fp32: return loadAs<Vec>(weights);
      case WeightFormat::bf16: return Isa::loadBf16(weights);
      case WeightFormat::fp16: return Isa::loadFp16(weights);
    }
    unknownEnumerator();
  }

  // Subtracting zero changes no value, so it compiles to a bare broadcast.
  static Vec broadcast(const char* activation) { return loadAs<float>(activation) - Vec{}; }

  static Vec multiplyAdd(Vec sum, Vec a, Vec b) { return sum + a * b; }
};

template <class Isa>
const Kernel* wideningKernel(WeightFormat format) {
  switch (format) {
    case WeightFormat::fp32: return &kKernelOf<Widening<Isa, WeightFormat::fp32>>;
    case WeightFormat::bf16: return &kKernelOf<Widening<Isa, WeightFormat::bf16>>;
    case WeightFormat::fp16: return &kKernelOf<Widening<Isa, WeightFormat::fp16>>;
  }
  unknownEnumerator();
}

}  // namespace
}  // namespace llmkit
