// What an instruction set supplies. Everything else in the addon is the same on every CPU.
#pragma once

#include <vector>

#include "numbers.h"

namespace llmkit {

// A block of activations holds this many bytes of each row, with rows this far apart.
constexpr size_t kBlockRowBytes = 1024;

// A kernel takes this many bytes of a row's activations in each step along the depth: one fp32, or two bf16.
constexpr size_t kStepActivationBytes = 4;

// One panel of weights times one block of activations.
struct Product {
  const char* weights;
  const char* activations;
  size_t rows;
  // The length of the dot products.
  size_t depth;
  float* sums;
  // The floats from one row of `sums` to the next.
  size_t sumStride;
  // The first block starts from zero, and later ones add to `sums`.
  bool isFirstBlock;
};

struct Kernel {
  const char* name;
  WeightFormat weightFormat;
  // What inputs are converted to. With bf16, weights lie in pairs along the depth, as dot-product instructions
  // read them.
  DType activationType;
  // The outputs that one call of `multiply` computes for each row.
  size_t panelWidth;
  void (*multiply)(const Product& product);
  // gate[i] = silu(gate[i]) * up[i]
  void (*activate)(float* gate, const float* up, size_t count);
};

// The kernels that this CPU can run for `format`, fastest first.
std::vector<const Kernel*> availableKernels(WeightFormat format);

// Each instruction set's kernel for `format`, or null if it has none. Each function exists only in builds for its
// architecture, and may be called only on a CPU that has its instructions.
const Kernel* avx512Bf16Kernel(WeightFormat format);
const Kernel* avx512Kernel(WeightFormat format);
const Kernel* avx2Kernel(WeightFormat format);
const Kernel* neonKernel(WeightFormat format);
const Kernel* portableKernel(WeightFormat format);

}  // namespace llmkit
