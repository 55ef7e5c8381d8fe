// The register tile that every instruction set shares: sums[row][column] += x[row][k] * w[k][column], in fp32.
// Each sum runs over k in order, so a token's result does not depend on its batch or on the thread count.
//
// `Ops` gives the vector type `Vec`, the tile's size in `kRows` and `kVectors`, `kFetchesPanelForOneRow`, the dtypes,
// and three steps: `load` a vector of weights, `spread` one activation over a vector, and `multiplyAdd`.
#pragma once

#include "../kernel.h"

namespace llmkit {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kShortLead = 24 * kCacheLine;

template <class Ops>
struct Layout {
  static constexpr size_t lanes = sizeof(typename Ops::Vec) / sizeof(float);
  // One step along the depth takes four bytes of activations: one float or two bf16.
  static constexpr size_t depthPerStep = 4 / widthOf(Ops::kActivationType);
  static constexpr size_t vectorBytes = lanes * depthPerStep * widthOf(Ops::kWeightType);
  static constexpr size_t stepBytes = vectorBytes * Ops::kVectors;
  static constexpr size_t stepLines = divideUp(stepBytes, kCacheLine);
};

// The share of the next panel that a tile fetches from memory while it multiplies this one.
struct Lookahead {
  uintptr_t address;
  size_t bytesPerStep;
};

template <class Ops, size_t Rows, size_t Prefetches>
__attribute__((noinline)) void tile(const Product& product, size_t firstRow, Lookahead ahead) {
  using L = Layout<Ops>;
  using Vec = typename Ops::Vec;
  constexpr size_t kVectors = Ops::kVectors;
  const size_t stride = product.sumStride;
  float* const out = product.sums + firstRow * stride;
  const char* x = product.activations + firstRow * kBlockRowBytes;
  const char* const end = x + product.depth / L::depthPerStep * 4;
  const char* w = product.weights;

  Vec sums[Rows][kVectors];
#pragma GCC unroll 32
  for (size_t i = 0; i < Rows * kVectors; i++) {
    const float* before = out + i / kVectors * stride + i % kVectors * L::lanes;
    sums[i / kVectors][i % kVectors] = product.first ? Vec{} : loadAs<Vec>(before);
  }
  do {
#pragma GCC unroll 4
    for (size_t line = 0; line < Prefetches; line++) {
      __builtin_prefetch(reinterpret_cast<const void*>(ahead.address + line * kCacheLine), 0, 2);
    }
    ahead.address += ahead.bytesPerStep;
    Vec weights[kVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; v++) weights[v] = Ops::load(w + v * L::vectorBytes);
#pragma GCC unroll 16
    for (size_t row = 0; row < Rows; row++) {
      const Vec value = Ops::spread(x + row * kBlockRowBytes);
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; v++) sums[row][v] = Ops::multiplyAdd(sums[row][v], value, weights[v]);
    }
    w += L::stepBytes;
    x += 4;
  } while (x != end);
#pragma GCC unroll 32
  for (size_t i = 0; i < Rows * kVectors; i++) {
    const Vec sum = sums[i / kVectors][i % kVectors];
    std::memcpy(out + i / kVectors * stride + i % kVectors * L::lanes, &sum, sizeof sum);
  }
}

template <class Ops, size_t Rows>
void tileOfHeight(size_t rows, const Product& product, size_t firstRow, Lookahead ahead) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return tileOfHeight<Ops, Rows - 1>(rows, product, firstRow, ahead);
  }
  if (ahead.bytesPerStep > kCacheLine) tile<Ops, Rows, Layout<Ops>::stepLines>(product, firstRow, ahead);
  else tile<Ops, Rows, 1>(product, firstRow, ahead);
}

template <class Ops>
void multiply(const Product& product) {
  using L = Layout<Ops>;
  const size_t steps = product.depth / L::depthPerStep;
  const size_t tiles = divideUp(product.rows, Ops::kRows);
  // Panels lie in the order of use, so the next one starts where this one ends.
  Lookahead ahead{reinterpret_cast<uintptr_t>(product.weights) + steps * L::stepBytes, divideUp(L::stepBytes, tiles)};
  if (product.rows == 1 && !Ops::kFetchesPanelForOneRow) {
    // Widening takes instructions, so the CPU alone would not run far enough ahead. A short lead is enough.
    if (Ops::kWeightType == DType::fp32) ahead.bytesPerStep = 0;
    else ahead.address = reinterpret_cast<uintptr_t>(product.weights) + kShortLead;
  }
  for (size_t row = 0, left = tiles; left > 0; left--) {
    const size_t rows = divideUp(product.rows - row, left);
    tileOfHeight<Ops, Ops::kRows>(rows, product, row, ahead);
    ahead.address += steps * ahead.bytesPerStep;
    row += rows;
  }
}

// e^x to about 2 ulp, clamped to the range of normal floats: x = n ln 2 + r, then a Taylor series in r.
template <class Vec>
inline Vec exponential(Vec x) {
  using Ints = decltype(x < x);
  const auto pick = [](Ints mask, Vec a, Vec b) { return (Vec)((mask & (Ints)a) | (~mask & (Ints)b)); };
  x = pick(x < 88.0f, x, Vec{} + 88.0f);
  x = pick(x > -87.0f, x, Vec{} - 87.0f);
  // Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits.
  const Vec shifted = x * 1.44269504f + 12582912.0f;
  const Vec n = shifted - 12582912.0f;
  const Vec r = x - n * 0.693359375f + n * 2.12194440e-4f;
  const Vec tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720));
  const Vec series = 1.0f + r * (1.0f + r * (0.5f + r * (1.0f / 6 + r * tail)));
  return series * (Vec)((((Ints)shifted + 127) & 0xff) << 23);
}

template <class Vec>
void activate(float* gate, const float* up, size_t count) {
  constexpr size_t lanes = sizeof(Vec) / sizeof(float);
  const auto step = [&](size_t at, size_t bytes) {
    Vec g{}, u{};
    std::memcpy(&g, gate + at, bytes);
    std::memcpy(&u, up + at, bytes);
    g = g / (1.0f + exponential(-g)) * u;
    std::memcpy(gate + at, &g, bytes);
  };
  size_t at = 0;
  for (; at + lanes <= count; at += lanes) step(at, sizeof(Vec));
  if (at < count) step(at, (count - at) * sizeof(float));
}

template <class Ops>
constexpr Kernel kernelOf(const char* name) {
  const size_t width = Layout<Ops>::lanes * Ops::kVectors;
  return {name, Ops::kWeightType, Ops::kActivationType, width, multiply<Ops>, activate<typename Ops::Vec>};
}

// `Ops` for instruction sets that widen weights to fp32 as they load them.
template <class Isa, DType Type>
struct Widening : Isa {
  using Vec = typename Isa::Vec;
  static constexpr DType kWeightType = Type;
  static constexpr DType kActivationType = DType::fp32;

  static Vec load(const char* weights) {
    if constexpr (Type == DType::bf16) return Isa::loadBf16(weights);
    else if constexpr (Type == DType::fp16) return Isa::loadFp16(weights);
    else return loadAs<Vec>(weights);
  }
  // Subtracting zero changes no value, so it compiles to a bare broadcast.
  static Vec spread(const char* activation) { return loadAs<float>(activation) - Vec{}; }
  static Vec multiplyAdd(Vec sum, Vec a, Vec b) { return sum + a * b; }
};

#define LLMKIT_WIDENING_KERNELS(Isa, name)                                                    \
  {                                                                                           \
    kernelOf<Widening<Isa, DType::fp32>>(name), kernelOf<Widening<Isa, DType::bf16>>(name),   \
        kernelOf<Widening<Isa, DType::fp16>>(name)                                            \
  }

}  // namespace
}  // namespace llmkit
