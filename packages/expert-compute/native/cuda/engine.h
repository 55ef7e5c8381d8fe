// Holds experts on one GPU, and runs passes through them.
#pragma once

#include <atomic>

#include "wave.h"

namespace llmkit::cuda {

struct EngineOptions {
  std::string driverPath;
  std::string blasPath;
  std::string compilerPath;
  std::string kernelFolder;
  int deviceIndex;
};

enum class Matrix { gate, up, down };

class Engine {
 public:
  explicit Engine(const EngineOptions& options);
  ~Engine();

  // Makes the device current, for the caller to use.
  const Device& device() const;

  // Gives the new expert's number. `biases` is empty, or has the gate's, the up's and the down's in a row.
  size_t addExpert(const ExpertShape& shape, const std::vector<float>& biases);
  void setRows(size_t expert, Matrix matrix, size_t firstRow, const char* rows, size_t bytes);

  // Returns once the outputs are in the host's memory, or after the wave in which `cancelled` was set.
  void forward(const std::vector<Job>& jobs, const std::atomic<bool>& cancelled);

 private:
  void sizeWaves();

  // The members below hold the device's memory, so they are destroyed before it.
  Device device_;
  Kernels kernels_;
  Workspace workspace_;
  std::deque<Expert> experts_;
  size_t waveBytes_;
};

}  // namespace llmkit::cuda
