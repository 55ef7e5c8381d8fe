// Runs every kernel that the CPU reports against a float64 loop, without Node, so that it can be emulated
// and sanitized. Prints one line a kernel and dtype: name, dtype, worst relative error.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

#include "../native/engine.h"

using namespace llmkit;

// Random values, both in `dtype` and as the floats that those stand for.
struct Values {
  Values(size_t count, DType dtype, float bound, std::mt19937& random) : floats(count), bytes(count * widthOf(dtype)) {
    for (float& value : floats) value = std::uniform_real_distribution<float>(-bound, bound)(random);
    convert(floats.data(), DType::fp32, bytes.data(), dtype, count);
    convert(bytes.data(), dtype, floats.data(), DType::fp32, count);
  }
  std::vector<float> floats;
  std::vector<char> bytes;
};

template <class Number>
static double dot(const Number* a, const float* b, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) sum += static_cast<double>(a[i]) * b[i];
  return sum;
}

static double worstError(Engine& engine, const Kernel& kernel, size_t hidden, size_t inner, size_t rows) {
  std::mt19937 random(1);
  const DType dtype = kernel.weightType;
  const size_t width = widthOf(dtype), count = hidden * inner;
  const Values gate(count, dtype, 2 / std::sqrt(hidden), random), up(count, dtype, 2 / std::sqrt(hidden), random);
  const Values down(count, dtype, 2 / std::sqrt(inner), random), input(rows * hidden, dtype, 2, random);
  Expert& expert = engine.addExpert(kernel, hidden, inner);
  for (size_t i = 0; i < inner; i++) expert.setRow(Matrix::gate, i, &gate.bytes[i * hidden * width]);
  for (size_t i = 0; i < inner; i++) expert.setRow(Matrix::up, i, &up.bytes[i * hidden * width]);
  for (size_t i = 0; i < hidden; i++) expert.setRow(Matrix::down, i, &down.bytes[i * inner * width]);

  std::vector<char> output(input.bytes.size());
  // Every other token is a weighted sum, whose weights add up to 1.
  Batch batch;
  for (size_t row = 0, at = 0; row < rows; row++, at += hidden * width) {
    if (row % 2 == 0) {
      batch.add(expert, &input.bytes[at], &output[at], dtype);
      continue;
    }
    batch.startTotal(&output[at], dtype, hidden);
    for (const float weight : {0.25f, 0.75f}) batch.addWeighted(expert, &input.bytes[at], weight);
  }
  engine.forward(batch, std::atomic<bool>{false});

  double worst = 0;
  std::vector<double> neurons(inner);
  std::vector<float> actual(hidden);
  for (size_t row = 0; row < rows; row++) {
    const float* x = &input.floats[row * hidden];
    for (size_t i = 0; i < inner; i++) {
      const double gated = dot(x, &gate.floats[i * hidden], hidden);
      neurons[i] = gated / (1 + std::exp(-gated)) * dot(x, &up.floats[i * hidden], hidden);
    }
    convert(&output[row * hidden * width], dtype, actual.data(), DType::fp32, hidden);
    for (size_t i = 0; i < hidden; i++) {
      // The bounds above make outputs of about 1.
      const double expected = dot(neurons.data(), &down.floats[i * inner], inner);
      const double error = std::abs(actual[i] - expected) / (1 + std::abs(expected));
      worst = std::max(worst, std::isnan(error) ? 1e9 : error);
    }
  }
  return worst;
}

int main() {
  Engine engine(3);
  const size_t shapes[][3] = {{1, 1, 1}, {515, 37, 19}, {29, 531, 19}, {7, 5, 300}, {5, 4801, 11}};
  const char* names[] = {"fp32", "bf16", "fp16"};
  for (int dtype = 0; dtype < 3; dtype++) {
    for (size_t i = 0; const Kernel* kernel = availableKernel(static_cast<DType>(dtype), i); i++) {
      double worst = 0;
      for (const auto& s : shapes) worst = std::max(worst, worstError(engine, *kernel, s[0], s[1], s[2]));
      for (size_t rows = 1; rows <= 8; rows++) worst = std::max(worst, worstError(engine, *kernel, 9, 13, rows));
      std::printf("%s %s %g\n", kernel->name, names[dtype], worst);
    }
  }
}
