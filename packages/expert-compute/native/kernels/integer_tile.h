// The register tile of the integer kernels. Each lane of a vector is one column, and takes four weights a step, so no
// sum across lanes is ever needed. For each run, with x the activations and w the codes:
//   sums[row][column] += xScale * wScale * (x · w) - wMin * sum(x)
// Runs are added in order, so a token's result does not depend on its batch or on the thread count.
//
// The template parameter `Isa` describes one instruction set:
//   kName                      the name that `--kernel` takes
//   Vec, Ints, Words           vectors of floats, and of signed and unsigned 32-bit lanes
//   kRows, kVectors            the tile's height in rows, and its width in vectors
//   kWideBias                  what `dot` adds to a wide code
//   dot<IsWide>                adds the products of each lane's four codes and four activations to its sum
//   startOf, finish<IsWide>    turn two partial sums into a lane that `dot` adds to, and such lanes into 32-bit sums
//   lookUp                     replaces each nibble with its entry in a table
//   loadInt8, loadBf16, loadFp16, loadE4m3   widen a value for each lane
#pragma once

#include "activation.h"
#include "prefetch.h"
#include "quantize.h"
#include "scales.h"

namespace llmkit {
namespace {

// How many panels ahead of the one in use the weights are fetched from memory.
constexpr size_t kPanelsAhead = 2;
// From this many tiles on, unpacking the codes once costs less than unpacking them in each tile.
constexpr size_t kMinTilesToUnpack = 3;

template <class Codes>
inline void prefetchRun(const IntegerProduct& product, size_t run) {
  constexpr size_t kRunsAhead = kPanelsAhead * kIntegerBlockDepth / Codes::kRunLength;
  const uintptr_t first = reinterpret_cast<uintptr_t>(product.codes) + (run + kRunsAhead) * Codes::kPlaneBytes;
#pragma GCC unroll 8
  for (size_t plane = 0; plane < Codes::kPlanes; plane++) {
    for (size_t offset = 0; offset < Codes::kPlaneBytes; offset += kCacheLine) {
      prefetchLine(first + plane * product.planeStride + offset);
    }
  }
}

inline void prefetchScales(const IntegerProduct& product) {
  const size_t bytes = product.layout->bytes;
  const uintptr_t first = reinterpret_cast<uintptr_t>(product.scales) + kPanelsAhead * bytes;
  for (size_t offset = 0; offset < bytes; offset += kCacheLine) {
    prefetchLine(first + offset);
  }
}

// The loops within a run are unrolled whole, so that `dots` and `weights` stay in registers.
template <class Codes, size_t Rows, class Scales>
__attribute__((noinline)) void integerTile(const IntegerProduct& product, const char* codes, const Scales& panel,
                                           size_t firstRow) {
  using Isa = typename Codes::Isa;
  using Vec = typename Isa::Vec;
  using Ints = typename Isa::Ints;
  constexpr size_t kVectors = Isa::kVectors;
  constexpr bool kIsWide = Codes::kTraits.isWide;
  const QuantizedBlock* const x = product.activations + firstRow;
  const size_t runs = product.layout->depth / Codes::kRunLength;
  const size_t runsPerScaleLog2 = product.layout->runsPerScaleLog2;
  const size_t planeStride = product.planeStride;
  const size_t stride = product.sumStride;
  float* const out = product.sums + firstRow * stride;

  Vec sums[Rows][kVectors];
#pragma GCC unroll 32
  for (size_t i = 0; i < Rows * kVectors; i++) {
    const float* earlierSum = out + i / kVectors * stride + i % kVectors * Codes::kLanes;
    sums[i / kVectors][i % kVectors] = product.isFirstBlock ? Vec{} : loadAs<Vec>(earlierSum);
  }

  for (size_t run = 0; run < runs; run++) {
    if (firstRow == 0) prefetchRun<Codes>(product, run);

    Ints dots[Rows][kVectors];
#pragma GCC unroll 32
    for (size_t i = 0; i < Rows * kVectors; i++) {
      dots[i / kVectors][i % kVectors] = Ints{} + (Codes::kBias == 0 ? 0 : x[i / kVectors].starts[run]);
    }
#pragma GCC unroll 8
    for (size_t step = 0; step < Codes::kSteps; step++) {
      Ints weights[kVectors];
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; v++) {
        weights[v] = Codes::load(codes, planeStride, step, v);
      }
#pragma GCC unroll 8
      for (size_t row = 0; row < Rows; row++) {
        const int8_t* four = x[row].values + run * Codes::kRunLength + step * kStepActivationBytes;
        const Ints activations = Ints{} + loadAs<int32_t>(four);
#pragma GCC unroll 4
        for (size_t v = 0; v < kVectors; v++) {
          dots[row][v] = Isa::template dot<kIsWide>(dots[row][v], weights[v], activations);
        }
      }
    }
    codes += Codes::kRunStride;

    const size_t scale = run >> runsPerScaleLog2;
#pragma GCC unroll 32
    for (size_t i = 0; i < Rows * kVectors; i++) {
      const size_t row = i / kVectors;
      const size_t v = i % kVectors;
      const Vec dot = __builtin_convertvector(Isa::template finish<kIsWide>(dots[row][v]), Vec);
      sums[row][v] += dot * (panel.scales[scale][v] * x[row].scales[run]);
      if constexpr (Codes::kTraits.hasMins) sums[row][v] -= panel.mins[scale][v] * x[row].sums[run];
    }
  }

#pragma GCC unroll 32
  for (size_t i = 0; i < Rows * kVectors; i++) {
    const Vec sum = sums[i / kVectors][i % kVectors];
    std::memcpy(out + i / kVectors * stride + i % kVectors * Codes::kLanes, &sum, sizeof sum);
  }
}

// Calls the tile that was compiled for `rows`, which is at most `Rows`.
template <class Codes, size_t Rows, class Scales>
void integerTileOfHeight(size_t rows, const IntegerProduct& product, const char* codes, const Scales& panel,
                         size_t firstRow) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return integerTileOfHeight<Codes, Rows - 1>(rows, product, codes, panel, firstRow);
  }
  integerTile<Codes, Rows>(product, codes, panel, firstRow);
}

// Splits the rows into tiles. The first of them prefetches for the panels to come.
template <class Codes>
void multiplyIntegers(const IntegerProduct& product) {
  using Unpacked = UnpackedCodes<Codes>;
  constexpr size_t kRows = Codes::Isa::kRows;
  prefetchScales(product);
  const PanelScales<Codes> panel(product);

  size_t row = 0;
  if constexpr (Codes::kTraits.bits < 8) {
    if (product.rows >= kMinTilesToUnpack * kRows) {
      alignas(kCacheLine) char unpacked[kIntegerBlockDepth * Codes::kPanelWidth];
      Unpacked::unpack(product.codes, product.planeStride, product.layout->depth / Codes::kRunLength, unpacked);
      for (; row + kRows <= product.rows; row += kRows) {
        integerTile<Unpacked, kRows>(product, unpacked, panel, row);
      }
    }
  }
  for (; row < product.rows; row += kRows) {
    integerTileOfHeight<Codes, kRows>(product.rows - row, product, product.codes, panel, row);
  }
}

template <class Codes>
constexpr IntegerKernel kIntegerKernelOf = {
    Codes::Isa::kName,
    Codes::kTraits.bits,
    Codes::kRunLength,
    Codes::kPanelWidth,
    quantize<typename Codes::Isa, Codes::kRunLength, Codes::kBias>,
    multiplyIntegers<Codes>,
    activate<typename Codes::Isa::Vec>,
};

template <class Isa, CodeType Type, size_t RunLength>
const IntegerKernel* kernelIfRun(size_t runLength) {
  return runLength == RunLength ? &kIntegerKernelOf<PackedCodes<Isa, Type, RunLength>> : nullptr;
}

template <class Isa>
const IntegerKernel* integerKernel(CodeType type, size_t runLength) {
  switch (type) {
    case CodeType::int4: return kernelIfRun<Isa, CodeType::int4, kLongRun>(runLength);
    case CodeType::uint4: return kernelIfRun<Isa, CodeType::uint4, kLongRun>(runLength);
    case CodeType::iq4: return kernelIfRun<Isa, CodeType::iq4, kLongRun>(runLength);
    case CodeType::int5: return kernelIfRun<Isa, CodeType::int5, kLongRun>(runLength);
    case CodeType::uint5: return kernelIfRun<Isa, CodeType::uint5, kLongRun>(runLength);
    case CodeType::int6: return kernelIfRun<Isa, CodeType::int6, kShortRun>(runLength);
    case CodeType::int8: return kernelIfRun<Isa, CodeType::int8, kLongRun>(runLength);
    case CodeType::fp4:
      // MXFP4 has a scale for each 32 weights, and NVFP4 for each 16.
      if (runLength == kShortRun) return kernelIfRun<Isa, CodeType::fp4, kShortRun>(runLength);
      return kernelIfRun<Isa, CodeType::fp4, kLongRun>(runLength);
  }
  unknownEnumerator();
}

}  // namespace
}  // namespace llmkit
