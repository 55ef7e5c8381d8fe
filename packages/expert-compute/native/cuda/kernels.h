// Compiles kernels.cu for a GPU, and launches its kernels.
#pragma once

#include "device.h"
#include "kernel_arguments.h"

namespace llmkit::cuda {

class Kernels {
 public:
  // `folder` holds kernels.cu.
  Kernels(const Device& device, const std::string& compilerPath, const std::string& folder);

  void gather(size_t rows, GatherArguments arguments) const { launch(gather_, rows, arguments.hidden, &arguments); }
  void activate(size_t rows, ActivateArguments arguments) const {
    launch(activate_, rows, arguments.intermediate, &arguments);
  }
  void combine(size_t rows, CombineArguments arguments) const { launch(combine_, rows, arguments.hidden, &arguments); }

 private:
  void launch(KernelFunction kernel, size_t rows, size_t columns, void* arguments) const;

  const Device& device_;
  Owned<Module> module_;
  KernelFunction gather_;
  KernelFunction activate_;
  KernelFunction combine_;
};

}  // namespace llmkit::cuda
