// The types that the CPU's kernels and the GPU's share. NVRTC compiles this file too, and has no standard headers.
#pragma once

namespace llmkit {

// The type of the activations that go into an expert and come out of it. It is `DType` in @llmkit/tensor.
enum class DType { fp32, bf16, fp16 };

// What turns the outputs of gate and up into a neuron. src/activation.ts gives the formulas.
enum class ActivationKind { silu, swigluOai, geluTanh, situ, relu2 };

// The tanh form of GELU is x * sigmoid(kGeluFactor * (x + kGeluCubic * x^3)). The factor is 2 * sqrt(2 / pi).
constexpr float kGeluFactor = 1.59576912f;
constexpr float kGeluCubic = 0.044715f;

struct Activation {
  ActivationKind kind;
  // Bounds on gate and on up. They are infinite where there is none.
  float gateLimit;
  float upLimit;
  // Multiplies the sigmoid's argument in swigluOai.
  float alpha;
};

}  // namespace llmkit
