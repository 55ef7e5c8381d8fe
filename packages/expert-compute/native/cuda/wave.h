// Runs one wave on the GPU. The tokens are copied in. For each batch of experts they are gathered, multiplied by gate
// and up, activated, and multiplied by down. The results are then combined into the jobs' outputs, and copied out.
#pragma once

#include "kernels.h"
#include "plan.h"

namespace llmkit::cuda {

// cuBLAS picks its fastest kernels for matrices that start on a multiple of this many bytes.
constexpr size_t kMatrixAlignment = 256;

struct Workspace {
  const Device& device;
  // These hold all of a wave's jobs or batches.
  Scratch inputs{device};
  Scratch outputs{device};
  Scratch results{device};
  Scratch tables{device};
  // These hold one batch at a time.
  Scratch tokens{device};
  Scratch sums{device};
  Scratch neurons{device};
};

void runWave(const Wave& wave, const WavePlan& plan, const Kernels& kernels, Workspace& workspace);

}  // namespace llmkit::cuda
