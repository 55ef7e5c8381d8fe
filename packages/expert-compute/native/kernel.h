// What an instruction set supplies. Everything else in the addon is the same on every CPU.
#pragma once

#include "numbers.h"

namespace llmkit {

// A block of activations holds this many bytes of each row, with rows this far apart.
constexpr size_t kBlockRowBytes = 1024;

// One panel of weights times one block of activations.
struct Product {
  const char* weights;
  const char* activations;
  size_t rows;
  size_t depth;
  float* sums;
  size_t sumStride;
  // Whether to start from zero, not from `sums`.
  bool first;
};

struct Kernel {
  const char* name;
  DType weightType;
  // With bf16 activations, weights lie in pairs along the depth, as dot-product instructions read them.
  DType activationType;
  size_t panelWidth;
  void (*multiply)(const Product& product);
  // gate[i] = silu(gate[i]) * up[i]
  void (*activate)(float* gate, const float* up, size_t count);
};

// The kernels that this CPU can run for `dtype`, fastest first; null past the last.
const Kernel* availableKernel(DType dtype, size_t index);

// Indexed by dtype. Each is defined only in builds for its architecture.
extern const Kernel kPortable[3], kAvx2[3], kAvx512[3], kNeon[3];
extern const Kernel kAvx512Bf16;

}  // namespace llmkit
