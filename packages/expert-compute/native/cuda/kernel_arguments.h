// What the host passes to the kernels of kernels.cu. Every pointer is an address on the GPU.
#pragma once

#include "../activation_types.h"

namespace llmkit::cuda {

// NVRTC has no <cstddef>.
using Size = decltype(sizeof(0));

// One token through one expert.
struct Row {
  const void* token;
  // The gate's biases and then the up's, or null.
  const float* biases;
  // Its row in the matrices of its batch.
  unsigned position;
  DType tokenDtype;
};

// One slot's part of an output row.
struct Term {
  // Null for a skipped slot.
  const float* result;
  // The down's biases, or null.
  const float* biases;
  float weight;
};

struct GatherArguments {
  const Row* rows;
  void* tokens;
  Size hidden;
  DType dtype;
};

struct ActivateArguments {
  const Row* rows;
  // A row has the gate's sums, if there is a gate, and then the up's.
  const float* sums;
  Size sumsPerRow;
  void* neurons;
  Size intermediate;
  DType dtype;
  Activation activation;
};

struct CombineArguments {
  const Term* terms;
  Size termsPerRow;
  void* output;
  Size hidden;
  DType dtype;
};

}  // namespace llmkit::cuda
