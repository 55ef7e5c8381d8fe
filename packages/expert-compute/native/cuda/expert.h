#pragma once

#include <tuple>

#include "../formats.h"
#include "device.h"

namespace llmkit::cuda {

// Experts of one shape can share a batched product.
struct ExpertShape {
  size_t hidden;
  size_t intermediate;
  // The dtype of the weights, to which the tokens and the neurons are rounded.
  DType dtype;
  Activation activation;

  // Gate and up are held as one matrix, so that one product gives both.
  size_t gateUpRows() const { return activation.kind == ActivationKind::relu2 ? intermediate : 2 * intermediate; }

  size_t tokenBytes() const { return hidden * bytesPerElement(dtype); }
  size_t sumBytes() const { return gateUpRows() * sizeof(float); }
  size_t neuronBytes() const { return intermediate * bytesPerElement(dtype); }
  size_t resultBytes() const { return hidden * sizeof(float); }

  auto key() const {
    const auto& [kind, gateLimit, upLimit, alpha] = activation;
    return std::make_tuple(hidden, intermediate, dtype, kind, gateLimit, upLimit, alpha);
  }
};

// Its matrices are in PyTorch's [out, in] order. Every pointer is into `memory`, on the GPU.
struct Expert {
  ExpertShape shape;
  Owned<char*> memory;
  char* gateUp;
  char* down;
  // Null where the expert has no biases.
  const float* gateUpBiases = nullptr;
  const float* downBiases = nullptr;
};

}  // namespace llmkit::cuda
