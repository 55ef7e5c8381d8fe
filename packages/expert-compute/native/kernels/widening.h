// Kernels that widen the weights to fp32 as they load them, and keep the activations in fp32.
// `Isa` gives the name, the vector type and the tile's size that tile.h asks for, and a loader for each narrow type.
#pragma once

#include "tile.h"

namespace llmkit {
namespace {

template <class Isa, FloatType Type, bool HasScales = false>
struct Widening : Isa {
  using Vec = typename Isa::Vec;
  static constexpr FloatType kWeightType = Type;
  static constexpr bool kHasScales = HasScales;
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

// Moving E4M3's bits to their places in an fp16 is done once for the panel, on whole vectors, and not in every tile.
template <class Isa>
void multiplyE4m3(const FloatProduct& product) {
  // One row is bound by memory, and is better off reading it evenly.
  if (product.rows == 1) return multiply<Widening<Isa, FloatType::e4m3, /* HasScales */ true>>(product);
  using Ops = Widening<Isa, FloatType::fp16, /* HasScales */ true>;
  constexpr size_t kPanelWidth = Step<Ops>::kLanes * Ops::kVectors;
  alignas(kCacheLine) uint16_t halves[kBlockRowBytes / sizeof(float) * kPanelWidth];
  const size_t count = product.depth * kPanelWidth;
  const auto* codes = reinterpret_cast<const int8_t*>(product.weights);
  for (size_t i = 0; i < count; i++) {
    halves[i] = codes[i] * (1 << kE4m3ToFp16Shift) & kE4m3InFp16Mask;
  }
  FloatProduct widened = product;
  widened.weights = reinterpret_cast<const char*>(halves);
  // A panel of these is small, so the tiles fetch the one after the next.
  multiplyInTiles<Ops>(widened, {reinterpret_cast<uintptr_t>(codes) + 2 * count, kPanelWidth});
}

template <class Isa>
constexpr FloatKernel kE4m3KernelOf = {
    Isa::kName,
    FloatType::e4m3,
    DType::fp32,
    kKernelOf<Widening<Isa, FloatType::fp16>>.panelWidth,
    multiplyE4m3<Isa>,
    activate<typename Isa::Vec>,
};

template <class Isa>
const FloatKernel* wideningKernel(FloatType type) {
  switch (type) {
    case FloatType::fp32: return &kKernelOf<Widening<Isa, FloatType::fp32>>;
    case FloatType::bf16: return &kKernelOf<Widening<Isa, FloatType::bf16>>;
    case FloatType::fp16: return &kKernelOf<Widening<Isa, FloatType::fp16>>;
    case FloatType::e4m3: return &kE4m3KernelOf<Isa>;
  }
  unknownEnumerator();
}

}  // namespace
}  // namespace llmkit
