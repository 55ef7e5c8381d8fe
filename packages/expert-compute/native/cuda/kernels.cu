// The steps of a pass around its two matrix products. NVRTC compiles this file for the GPU when the backend opens.
// In each kernel, blockIdx.x is a row, and the threads of the blocks along y share its columns.
#include "kernel_arguments.h"

namespace llmkit::cuda {

// The tests also compile this file for a CPU, and bring their own conversions.
#ifdef __CUDACC_RTC__
constexpr int kBf16Shift = 16;

__device__ float fromBf16(unsigned short bits) { return __uint_as_float(unsigned{bits} << kBf16Shift); }

// GPUs before Ampere have no instruction for this. It rounds to nearest, ties to even, as numbers.h does.
__device__ unsigned short toBf16(float value) {
  constexpr unsigned short kNan = 0x7fc0;
  constexpr unsigned kUnderHalf = 0x7fff;
  const unsigned bits = __float_as_uint(value);
  const unsigned lastKeptBit = (bits >> kBf16Shift) & 1;
  return isnan(value) ? kNan : (bits + kUnderHalf + lastKeptBit) >> kBf16Shift;
}

__device__ float fromFp16(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

__device__ unsigned short toFp16(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
#endif

__device__ float load(const void* values, DType dtype, Size index) {
  if (dtype == DType::fp32) return static_cast<const float*>(values)[index];
  const unsigned short bits = static_cast<const unsigned short*>(values)[index];
  return dtype == DType::bf16 ? fromBf16(bits) : fromFp16(bits);
}

__device__ void store(void* values, DType dtype, Size index, float value) {
  if (dtype == DType::fp32) {
    static_cast<float*>(values)[index] = value;
  } else {
    static_cast<unsigned short*>(values)[index] = dtype == DType::bf16 ? toBf16(value) : toFp16(value);
  }
}

__device__ Size firstColumn() { return Size{blockIdx.y} * blockDim.x + threadIdx.x; }
__device__ Size columnStep() { return Size{gridDim.y} * blockDim.x; }

// Unlike fminf and fmaxf, these two leave a NaN as it is.
__device__ float atMost(float value, float limit) { return value > limit ? limit : value; }
__device__ float atLeast(float value, float limit) { return value < limit ? limit : value; }

__device__ float sigmoid(float value) { return 1 / (1 + expf(-value)); }
__device__ float softClamp(float value, float limit) { return isinf(limit) ? value : limit * tanhf(value / limit); }

// src/activation.ts gives the formulas.
__device__ float neuronOf(const Activation& activation, float gate, float up) {
  const float clampedGate = atMost(gate, activation.gateLimit);
  const float clampedUp = atLeast(atMost(up, activation.upLimit), -activation.upLimit);
  switch (activation.kind) {
    case ActivationKind::silu: return clampedGate * sigmoid(clampedGate) * clampedUp;
    case ActivationKind::swigluOai: return clampedGate * sigmoid(activation.alpha * clampedGate) * (clampedUp + 1);
    case ActivationKind::geluTanh: return gate * sigmoid(kGeluFactor * (gate + kGeluCubic * gate * gate * gate)) * up;
    case ActivationKind::situ:
      return softClamp(gate, activation.gateLimit) * sigmoid(gate) * softClamp(up, activation.upLimit);
    case ActivationKind::relu2: return atLeast(up, 0) * atLeast(up, 0);
  }
  __builtin_unreachable();
}

// Copies each token to its place among its expert's, in the weights' dtype.
extern "C" __global__ void gather(GatherArguments arguments) {
  const Row row = arguments.rows[blockIdx.x];
  const Size start = row.position * arguments.hidden;
  for (Size column = firstColumn(); column < arguments.hidden; column += columnStep()) {
    store(arguments.tokens, arguments.dtype, start + column, load(row.token, row.tokenDtype, column));
  }
}

// Turns the fp32 sums of gate and up into neurons, in the weights' dtype.
extern "C" __global__ void activate(ActivateArguments arguments) {
  const Row row = arguments.rows[blockIdx.x];
  const float* sums = arguments.sums + row.position * arguments.sumsPerRow;
  const Size start = row.position * arguments.intermediate;
  // Without a gate this is 0, and the activation ignores what it is given as the gate.
  const Size upOffset = arguments.sumsPerRow - arguments.intermediate;
  for (Size column = firstColumn(); column < arguments.intermediate; column += columnStep()) {
    float gate = sums[column];
    float up = sums[upOffset + column];
    if (row.biases) {
      gate += row.biases[column];
      up += row.biases[upOffset + column];
    }
    store(arguments.neurons, arguments.dtype, start + column, neuronOf(arguments.activation, gate, up));
  }
}

// Adds each output row's terms in fp32. It takes them in the slots' order, so the same pass gives the same bits.
extern "C" __global__ void combine(CombineArguments arguments) {
  const Term* terms = arguments.terms + blockIdx.x * arguments.termsPerRow;
  const Size start = blockIdx.x * arguments.hidden;
  for (Size column = firstColumn(); column < arguments.hidden; column += columnStep()) {
    float total = 0;
    for (Size i = 0; i < arguments.termsPerRow; i++) {
      const Term term = terms[i];
      if (!term.result) continue;
      const float bias = term.biases ? term.biases[column] : 0;
      total += term.weight * (term.result[column] + bias);
    }
    store(arguments.output, arguments.dtype, start + column, total);
  }
}

}  // namespace llmkit::cuda
