#include "engine.h"

#include <algorithm>

namespace llmkit {
namespace {

// Keeps a block of activations in L2 and bounds the scratch memory. Such a chunk is already compute-bound.
constexpr size_t kChunkRows = 256;
// Under this many multiply-adds in a matrix, waking other threads costs more than it saves.
constexpr size_t kParallelWork = 1 << 18;

}  // namespace

Expert::Expert(const Kernel& kernel, size_t hidden, size_t intermediate, size_t threads)
    : kernel(kernel),
      hidden(hidden),
      intermediate(intermediate),
      gateAndUp(kernel, 2 * roundUp(intermediate, 2), hidden, threads),
      down(kernel, hidden, intermediate, threads) {}

void Expert::setRow(Matrix matrix, size_t row, const char* weights) {
  if (matrix == Matrix::down) return down.setColumn(row, weights);
  const size_t neurons = gateAndUp.groupWidth() / 2;
  gateAndUp.setColumn(row / neurons * 2 * neurons + row % neurons + (matrix == Matrix::up ? neurons : 0), weights);
}

void Engine::forward(const Expert& expert, const Token* tokens, size_t count) {
  for (size_t chunks = divideUp(count, kChunkRows); chunks > 0; chunks--) {
    const size_t rows = divideUp(count, chunks);
    forwardChunk(expert, tokens, rows);
    tokens += rows;
    count -= rows;
  }
}

void Engine::forwardChunk(const Expert& expert, const Token* tokens, size_t rows) {
  const DType type = expert.kernel.activationType;
  const size_t sumsPerThread = roundUp(rows * std::max(expert.gateAndUp.groupWidth(), expert.down.groupWidth()), 1024);
  inputs_.reserve(Activations::bytesFor(rows, expert.hidden, type));
  neurons_.reserve(Activations::bytesFor(rows, expert.intermediate, type));
  sums_.reserve(threads() * sumsPerThread * sizeof(float));
  const Activations inputs{inputs_.data(), rows, type}, neurons{neurons_.data(), rows, type};
  const auto sumsOf = [&](size_t thread) { return reinterpret_cast<float*>(sums_.data()) + thread * sumsPerThread; };
  const auto each = [&](size_t count, const ThreadPool::Task& task) {
    if (rows * expert.hidden * expert.intermediate >= kParallelWork) return pool_.run(count, task);
    for (size_t index = 0; index < count; index++) task(index, 0);
  };

  each(rows, [&](size_t row, size_t) {
    const float zero = 0;
    inputs.write(row, 0, tokens[row].input, tokens[row].dtype, expert.hidden);
    inputs.write(row, expert.hidden, &zero, DType::fp32, expert.hidden % 2);
  });

  each(expert.gateAndUp.groups(), [&](size_t group, size_t thread) {
    const size_t half = expert.gateAndUp.groupWidth() / 2;
    const size_t count = std::min(half, roundUp(expert.intermediate, 2) - group * half);
    float* sums = sumsOf(thread);
    expert.gateAndUp.multiply(group, inputs, sums);
    for (size_t row = 0; row < rows; row++, sums += 2 * half) {
      expert.kernel.activate(sums, sums + half, count);
      neurons.write(row, group * half, sums, DType::fp32, count);
    }
  });

  each(expert.down.groups(), [&](size_t group, size_t thread) {
    const size_t width = expert.down.groupWidth(), first = group * width;
    float* sums = sumsOf(thread);
    expert.down.multiply(group, neurons, sums);
    for (size_t row = 0; row < rows; row++, sums += width) {
      const Token& token = tokens[row];
      char* to = token.output + first * widthOf(token.dtype);
      convert(sums, DType::fp32, to, token.dtype, std::min(width, expert.hidden - first));
    }
  });
}

}  // namespace llmkit
