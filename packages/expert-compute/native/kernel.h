// What an instruction set supplies. Everything else in the addon is the same on every CPU.
#pragma once

#include <vector>

#include "numbers.h"

namespace llmkit {

// gate[i] = activation(gate[i], up[i]). An activation without a gate reads only `up`.
using Activate = void (*)(const Activation& activation, float* gate, const float* up, size_t count);

// A block of float activations holds this many bytes of each row, with rows this far apart.
constexpr size_t kBlockRowBytes = 1024;

// A kernel takes this many bytes of a row's activations in each step along the depth: one fp32, two bf16 or four int8.
constexpr size_t kStepActivationBytes = 4;

// One panel of float weights times one block of activations.
struct FloatProduct {
  const char* weights;
  // For e4m3 weights, an fp32 for each column of the panel.
  const char* scales;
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

struct FloatKernel {
  const char* name;
  FloatType weightType;
  // What inputs are converted to. With bf16, weights lie in pairs along the depth, as dot-product instructions
  // read them.
  DType activationType;
  // The outputs that one call of `multiply` computes for each row.
  size_t panelWidth;
  void (*multiply)(const FloatProduct& product);
  Activate activate;
};

// Integer kernels take the depth in blocks of this many weights. It is also the superblock of GGUF's K-quants.
constexpr size_t kIntegerBlockDepth = 256;

// A run is the weights whose products are summed as integers before they are scaled. It is 32, or 16 where the
// weights' scales are that fine.
constexpr size_t kLongRun = 32;
constexpr size_t kShortRun = 16;
constexpr size_t kMaxRunsPerBlock = kIntegerBlockDepth / kShortRun;

// One row's activations for one block, in 8 bits with a scale for each run.
struct QuantizedBlock {
  int8_t values[kIntegerBlockDepth];
  float scales[kMaxRunsPerBlock];
  // What a run's integer sums start from, which takes the codes' bias out of them.
  int32_t starts[kMaxRunsPerBlock];
  // The sum of a run's activations, which the weights' minimum multiplies.
  float sums[kMaxRunsPerBlock];
};

// Where the scales of one panel of one block lie, in bytes from their start. Each part has a value for each column.
struct PanelLayout {
  size_t depth;
  // Two to this power of runs share one stored scale.
  size_t runsPerScaleLog2;
  size_t scales;
  size_t mins;
  size_t superScales;
  size_t superMins;
  size_t bytes;
};

// One panel of integer weights times one block of activations.
struct IntegerProduct {
  const char* scales;
  // The first plane of the panel's first run. A run's next plane is `planeStride` further on.
  const char* codes;
  size_t planeStride;
  const PanelLayout* layout;
  const Scaling* scaling;
  // One for each row.
  const QuantizedBlock* activations;
  size_t rows;
  float* sums;
  size_t sumStride;
  bool isFirstBlock;
};

struct IntegerKernel {
  const char* name;
  size_t codeBits;
  size_t runLength;
  size_t panelWidth;
  // Quantises whole runs, and stores them from run number `firstRun` of the block on.
  void (*quantize)(const float* values, size_t runs, QuantizedBlock& block, size_t firstRun);
  void (*multiply)(const IntegerProduct& product);
  Activate activate;
};

// The kernels that this CPU can run for such weights, fastest first. Codes have none for a run that no format gives them.
std::vector<const FloatKernel*> availableKernels(FloatType type);
std::vector<const IntegerKernel*> availableKernels(CodeType type, size_t runLength);

// Each instruction set's kernel, or null if it has none. Each function exists only in builds for its architecture,
// and may be called only on a CPU that has its instructions.
const FloatKernel* avx512Bf16Kernel(FloatType type);
const FloatKernel* avx512Kernel(FloatType type);
const FloatKernel* avx2Kernel(FloatType type);
const FloatKernel* neonKernel(FloatType type);
const FloatKernel* portableKernel(FloatType type);
const IntegerKernel* avx512VnniKernel(CodeType type, size_t runLength);
const IntegerKernel* avx2Kernel(CodeType type, size_t runLength);
const IntegerKernel* neonDotKernel(CodeType type, size_t runLength);
const IntegerKernel* portableKernel(CodeType type, size_t runLength);

}  // namespace llmkit
