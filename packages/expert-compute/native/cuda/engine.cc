#include "engine.h"

#include <algorithm>
#include <stdexcept>

#include "../numbers.h"

namespace llmkit::cuda {
namespace {

// Every wave reads its experts' weights again, so waves are as large as the free memory safely allows. Padding and the
// scratch memory's growth can take several times a wave's own size.
constexpr size_t kFreeBytesPerWaveByte = 8;
// This keeps a wave's rows far below the 2^31 that cuBLAS can count.
constexpr size_t kMaxWaveBytes = size_t{8} << 30;

}  // namespace

Engine::Engine(const EngineOptions& options)
    : device_(options.driverPath, options.blasPath, options.deviceIndex),
      kernels_(device_, options.compilerPath, options.kernelFolder),
      workspace_{device_} {
  sizeWaves();
}

Engine::~Engine() {
  try {
    device_.makeCurrent();
  } catch (const std::exception&) {
    // The driver has shut down or the GPU has failed, so there is nothing left to give back.
  }
}

const Device& Engine::device() const {
  device_.makeCurrent();
  return device_;
}

void Engine::sizeWaves() { waveBytes_ = std::min(kMaxWaveBytes, device_.freeBytes() / kFreeBytesPerWaveByte); }

size_t Engine::addExpert(const ExpertShape& shape, const std::vector<float>& biases) {
  if (!biases.empty() && biases.size() != shape.gateUpRows() + shape.hidden) {
    throw std::invalid_argument("the biases do not match the matrices");
  }
  const size_t gateUpBytes = roundUp(shape.gateUpRows() * shape.tokenBytes(), kMatrixAlignment);
  const size_t downBytes = roundUp(shape.hidden * shape.neuronBytes(), kMatrixAlignment);
  const size_t biasBytes = biases.size() * sizeof(float);

  Expert expert;
  expert.shape = shape;
  expert.memory = device().allocate(gateUpBytes + downBytes + biasBytes);
  expert.gateUp = expert.memory.get();
  expert.down = expert.gateUp + gateUpBytes;
  if (!biases.empty()) {
    char* biasMemory = expert.down + downBytes;
    device_.upload(biasMemory, biases.data(), biasBytes);
    device_.finish();
    expert.gateUpBiases = reinterpret_cast<const float*>(biasMemory);
    expert.downBiases = expert.gateUpBiases + shape.gateUpRows();
  }
  experts_.push_back(std::move(expert));
  sizeWaves();
  return experts_.size() - 1;
}

void Engine::setRows(size_t number, Matrix matrix, size_t firstRow, const char* rows, size_t bytes) {
  const Expert& expert = experts_.at(number);
  const ExpertShape& shape = expert.shape;
  const bool isDown = matrix == Matrix::down;
  const size_t rowBytes = isDown ? shape.neuronBytes() : shape.tokenBytes();
  const size_t matrixRows = isDown ? shape.hidden : shape.intermediate;
  if (bytes % rowBytes != 0 || firstRow + bytes / rowBytes > matrixRows) {
    throw std::invalid_argument("the rows do not fit the matrix");
  }
  const size_t rowsBefore = matrix == Matrix::up ? shape.gateUpRows() - shape.intermediate : 0;
  char* start = isDown ? expert.down : expert.gateUp;
  device().upload(start + (rowsBefore + firstRow) * rowBytes, rows, bytes);
  device_.finish();
}

void Engine::forward(const std::vector<Job>& jobs, const std::atomic<bool>& cancelled) {
  device_.makeCurrent();
  for (const Wave& wave : splitIntoWaves(jobs, experts_, waveBytes_)) {
    if (cancelled) return;
    runWave(wave, planWave(wave, experts_), kernels_, workspace_);
  }
}

}  // namespace llmkit::cuda
