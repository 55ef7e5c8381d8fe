// Runs every kernel that the CPU reports against a float64 loop, without Node, so that it can be emulated
// and sanitized. Prints one line for each kernel and weight format: their names, and the worst relative error.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

#include "../native/engine.h"

using namespace llmkit;

struct Shape {
  size_t hidden;
  size_t intermediate;
  size_t rows;
};

// Random values, both in `dtype` and as the floats that those stand for.
struct Values {
  Values(size_t count, DType dtype, float bound, std::mt19937& random)
      : floats(count), bytes(count * bytesPerElement(dtype)) {
    for (float& value : floats) {
      value = std::uniform_real_distribution<float>(-bound, bound)(random);
    }
    convert(floats.data(), DType::fp32, bytes.data(), dtype, count);
    convert(bytes.data(), dtype, floats.data(), DType::fp32, count);
  }
  std::vector<float> floats;
  std::vector<char> bytes;
};

// The dtype whose elements are stored as this format's weights are. The check uses it for the activations too.
static DType dtypeOf(WeightFormat format) {
  switch (format) {
    case WeightFormat::fp32: return DType::fp32;
    case WeightFormat::bf16: return DType::bf16;
    case WeightFormat::fp16: return DType::fp16;
  }
  unknownEnumerator();
}

template <class Number>
static double dot(const Number* a, const float* b, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) {
    sum += static_cast<double>(a[i]) * b[i];
  }
  return sum;
}

static void setMatrix(Expert& expert, Matrix matrix, const Values& weights, size_t rows) {
  const size_t rowBytes = weights.bytes.size() / rows;
  for (size_t row = 0; row < rows; row++) {
    expert.setRow(matrix, row, &weights.bytes[row * rowBytes]);
  }
}

static double worstError(Engine& engine, const Kernel& kernel, Shape shape) {
  const auto [hidden, intermediate, rows] = shape;
  std::mt19937 random(1);
  const DType dtype = dtypeOf(kernel.weightFormat);
  // These bounds make outputs of about 1.
  const Values gate(hidden * intermediate, dtype, 2 / std::sqrt(hidden), random);
  const Values up(hidden * intermediate, dtype, 2 / std::sqrt(hidden), random);
  const Values down(hidden * intermediate, dtype, 2 / std::sqrt(intermediate), random);
  const Values input(rows * hidden, dtype, 2, random);
  Expert& expert = engine.addExpert(kernel, hidden, intermediate);
  setMatrix(expert, Matrix::gate, gate, intermediate);
  setMatrix(expert, Matrix::up, up, intermediate);
  setMatrix(expert, Matrix::down, down, hidden);

  const size_t rowBytes = hidden * bytesPerElement(dtype);
  std::vector<char> output(input.bytes.size());
  // Every other token is a weighted sum, whose weights add up to 1.
  Batch batch;
  for (size_t row = 0; row < rows; row++) {
    const size_t offset = row * rowBytes;
    if (row % 2 == 0) {
      batch.add(expert, &input.bytes[offset], &output[offset], dtype);
    } else {
      batch.startTotal(&output[offset], dtype, hidden);
      batch.addWeighted(expert, &input.bytes[offset], 0.25f);
      batch.addWeighted(expert, &input.bytes[offset], 0.75f);
    }
  }
  engine.forward(batch, std::atomic<bool>{false});

  double worst = 0;
  std::vector<double> neurons(intermediate);
  std::vector<float> actual(hidden);
  for (size_t row = 0; row < rows; row++) {
    const float* x = &input.floats[row * hidden];
    for (size_t i = 0; i < intermediate; i++) {
      const double gated = dot(x, &gate.floats[i * hidden], hidden);
      neurons[i] = gated / (1 + std::exp(-gated)) * dot(x, &up.floats[i * hidden], hidden);
    }
    convert(&output[row * rowBytes], dtype, actual.data(), DType::fp32, hidden);
    for (size_t i = 0; i < hidden; i++) {
      const double expected = dot(neurons.data(), &down.floats[i * intermediate], intermediate);
      const double error = std::abs(actual[i] - expected) / (1 + std::abs(expected));
      worst = std::max(worst, std::isnan(error) ? 1e9 : error);
    }
  }
  return worst;
}

int main() {
  Engine engine(3);
  // Shapes that cross the edges of panels, blocks and row groups, and then every height of a tile.
  std::vector<Shape> shapes = {{1, 1, 1}, {515, 37, 19}, {29, 531, 19}, {7, 5, 300}, {5, 4801, 11}};
  for (size_t rows = 1; rows <= 8; rows++) {
    shapes.push_back({9, 13, rows});
  }
  for (int index = 0; nameOf(static_cast<WeightFormat>(index)); index++) {
    const auto format = static_cast<WeightFormat>(index);
    for (const Kernel* kernel : availableKernels(format)) {
      double worst = 0;
      for (const Shape& shape : shapes) {
        worst = std::max(worst, worstError(engine, *kernel, shape));
      }
      std::printf("%s %s %g\n", kernel->name, nameOf(format), worst);
    }
  }
}
