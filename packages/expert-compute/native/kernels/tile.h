// The register tile of the float kernels: sums[row][column] += x[row][k] * w[k][column], in fp32.
// A tile keeps its sums in vector registers while it walks the depth k, and meanwhile prefetches the next panel.
// Each sum runs over k in order, so a token's result does not depend on its batch or on the thread count.
//
// The template parameter `Ops` describes one kernel:
//   kName                   the name that `--kernel` takes
//   Vec                     a vector of floats
//   kRows, kVectors         the tile's height in rows, and its width in vectors
//   kFetchesPanelForOneRow  whether to prefetch the next panel even when there is only one row
//   kWeightType, kActivationType
//   kHasScales              whether each column's sum is multiplied by a scale
//   load                    reads a vector of weights
//   broadcast               spreads one step's activations over a vector
//   multiplyAdd             adds their product to a sum
#pragma once

#include "../kernel.h"
#include "activation.h"
#include "prefetch.h"

namespace llmkit {
namespace {

// How far ahead a single row prefetches where it does not fetch the next panel.
constexpr size_t kShortPrefetchLead = 24 * kCacheLine;

// The sizes of one step along the depth.
template <class Ops>
struct Step {
  static constexpr size_t kLanes = sizeof(typename Ops::Vec) / sizeof(float);
  static constexpr size_t kDepth = kStepActivationBytes / bytesPerElement(Ops::kActivationType);
  static constexpr size_t kVectorBytes = kLanes * kDepth * bytesPerWeight(Ops::kWeightType);
  static constexpr size_t kWeightBytes = kVectorBytes * Ops::kVectors;
  static constexpr size_t kCacheLines = divideUp(kWeightBytes, kCacheLine);
};

// The share of the next panel that a tile fetches from memory while it multiplies this one.
struct Prefetch {
  uintptr_t address;
  size_t bytesPerStep;
};

// The loops are unrolled whole, so that `sums` and `weights` stay in registers.
template <class Ops, size_t Rows, size_t PrefetchLines>
__attribute__((noinline)) void tile(const FloatProduct& product, size_t firstRow, Prefetch prefetch) {
  using Vec = typename Ops::Vec;
  constexpr size_t kVectors = Ops::kVectors;
  constexpr size_t kLanes = Step<Ops>::kLanes;
  const size_t stride = product.sumStride;
  float* const out = product.sums + firstRow * stride;
  const char* x = product.activations + firstRow * kBlockRowBytes;
  const char* const end = x + product.depth / Step<Ops>::kDepth * kStepActivationBytes;
  const char* w = product.weights;

  Vec sums[Rows][kVectors];
#pragma GCC unroll 32
  for (size_t i = 0; i < Rows * kVectors; i++) {
    const size_t row = i / kVectors;
    const size_t v = i % kVectors;
    const float* earlierSum = out + row * stride + v * kLanes;
    // Scaled weights are summed from zero, and the scaled sums are then added to the earlier ones.
    sums[row][v] = product.isFirstBlock || Ops::kHasScales ? Vec{} : loadAs<Vec>(earlierSum);
  }

  do {
#pragma GCC unroll 4
    for (size_t line = 0; line < PrefetchLines; line++) {
      prefetchLine(prefetch.address + line * kCacheLine);
    }
    prefetch.address += prefetch.bytesPerStep;

    Vec weights[kVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; v++) {
      weights[v] = Ops::load(w + v * Step<Ops>::kVectorBytes);
    }
#pragma GCC unroll 16
    for (size_t row = 0; row < Rows; row++) {
      const Vec activation = Ops::broadcast(x + row * kBlockRowBytes);
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; v++) {
        sums[row][v] = Ops::multiplyAdd(sums[row][v], activation, weights[v]);
      }
    }
    w += Step<Ops>::kWeightBytes;
    x += kStepActivationBytes;
  } while (x != end);

#pragma GCC unroll 32
  for (size_t i = 0; i < Rows * kVectors; i++) {
    const size_t row = i / kVectors;
    const size_t v = i % kVectors;
    float* const place = out + row * stride + v * kLanes;
    Vec sum = sums[row][v];
    if constexpr (Ops::kHasScales) {
      const Vec earlierSum = product.isFirstBlock ? Vec{} : loadAs<Vec>(place);
      sum = earlierSum + sum * loadAs<Vec>(product.scales + v * sizeof(Vec));
    }
    std::memcpy(place, &sum, sizeof sum);
  }
}

// Calls the tile that was compiled for `rows`, which is at most `Rows`.
template <class Ops, size_t Rows>
void tileOfHeight(size_t rows, const FloatProduct& product, size_t firstRow, Prefetch prefetch) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return tileOfHeight<Ops, Rows - 1>(rows, product, firstRow, prefetch);
  }
  if (prefetch.bytesPerStep > kCacheLine) {
    tile<Ops, Rows, Step<Ops>::kCacheLines>(product, firstRow, prefetch);
  } else {
    tile<Ops, Rows, 1>(product, firstRow, prefetch);
  }
}

// Splits the rows into tiles of nearly equal height, which share the prefetching. `prefetch` is that of all together.
template <class Ops>
void multiplyInTiles(const FloatProduct& product, Prefetch prefetch) {
  const size_t steps = product.depth / Step<Ops>::kDepth;
  const size_t tiles = divideUp(product.rows, Ops::kRows);
  prefetch.bytesPerStep = divideUp(prefetch.bytesPerStep, tiles);
  size_t firstRow = 0;
  for (size_t tilesLeft = tiles; tilesLeft > 0; tilesLeft--) {
    const size_t rows = divideUp(product.rows - firstRow, tilesLeft);
    tileOfHeight<Ops, Ops::kRows>(rows, product, firstRow, prefetch);
    prefetch.address += steps * prefetch.bytesPerStep;
    firstRow += rows;
  }
}

template <class Ops>
void multiply(const FloatProduct& product) {
  constexpr size_t kStepBytes = Step<Ops>::kWeightBytes;
  const auto panel = reinterpret_cast<uintptr_t>(product.weights);
  // Panels lie in the order of use, so the next one starts where this one ends.
  Prefetch prefetch{panel + product.depth / Step<Ops>::kDepth * kStepBytes, kStepBytes};
  if (product.rows == 1 && !Ops::kFetchesPanelForOneRow) {
    if (bytesPerWeight(Ops::kWeightType) == sizeof(float)) {
      // The CPU's own prefetcher follows this single stream best unaided.
      prefetch.bytesPerStep = 0;
    } else {
      // Widening the weights takes instructions, so the CPU alone would not run far enough ahead.
      prefetch.address = panel + kShortPrefetchLead;
    }
  }
  multiplyInTiles<Ops>(product, prefetch);
}

template <class Ops>
constexpr FloatKernel kKernelOf = {
    Ops::kName,
    Ops::kWeightType,
    Ops::kActivationType,
    Step<Ops>::kLanes * Ops::kVectors,
    multiply<Ops>,
    activate<typename Ops::Vec>,
};

}  // namespace
}  // namespace llmkit
