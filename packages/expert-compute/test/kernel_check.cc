// Runs every kernel that the CPU reports against a float64 loop, without Node, so that it can be emulated
// and sanitized. Prints one line for each kernel and weight format: their names, and the worst relative error.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "../native/engine.h"
#include "random_matrix.h"

using namespace llmkit;

struct Shape {
  size_t hidden;
  size_t intermediate;
  size_t rows;
};

template <class Number>
static double dot(const Number* a, const float* b, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) {
    sum += static_cast<double>(a[i]) * b[i];
  }
  return sum;
}

static void setMatrix(Expert& expert, Projection& projection, const RandomMatrix& weights) {
  for (size_t row = 0; row < projection.outputs; row++) {
    expert.setRow(projection, row, weights.storedRow(row));
  }
}

static double worstError(Engine& engine, const MatrixFormat& format, Shape shape) {
  const auto [hidden, intermediate, rows] = shape;
  std::mt19937 random(1);
  const DType dtype = enumeratorNamed<DType>(format.weightType).value_or(DType::fp32);
  // These bounds make outputs of about 1.
  const RandomMatrix gate(format, intermediate, hidden, 2 / std::sqrt(hidden), random);
  const RandomMatrix up(format, intermediate, hidden, 2 / std::sqrt(hidden), random);
  const RandomMatrix down(format, hidden, intermediate, 2 / std::sqrt(intermediate), random);
  const RandomMatrix input({nameOf(dtype), {}, ""}, rows, hidden, 2, random);
  const Activation silu{ActivationKind::silu, INFINITY, INFINITY, 1};
  Expert& expert = engine.addExpert(silu, std::make_unique<Projection>(format, intermediate, hidden),
                                    Projection(format, intermediate, hidden), Projection(format, hidden, intermediate));
  setMatrix(expert, *expert.gate, gate);
  setMatrix(expert, expert.up, up);
  setMatrix(expert, expert.down, down);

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

// Shapes that cross the edges of panels, blocks and row groups, and then every height of a tile.
static std::vector<Shape> shapesFor(const MatrixFormat& format) {
  const bool isFloat = enumeratorNamed<FloatType>(format.weightType).has_value();
  std::vector<Shape> shapes = {{1, 1, 1}, {515, 37, 19}, {29, 531, 19}, {7, 5, 300}, {5, 4801, 11}};
  if (!isFloat) shapes = {{544, 96, 27}, {32, 288, 19}};
  for (size_t rows = 1; rows <= 8; rows++) {
    shapes.push_back(isFloat ? Shape{9, 13, rows} : Shape{64, 32, rows});
  }
  return shapes;
}

int main() {
  // Between them, these have every type of code, of scale and of minimum.
  const std::pair<const char*, MatrixFormat> formats[] = {
      {"fp32", {"fp32", {}, ""}},
      {"bf16", {"bf16", {}, ""}},
      {"fp16", {"fp16", {}, ""}},
      {"fp8", {"e4m3", {128, ScaleType::fp32}, ""}},
      {"q4_0", {"int4", {32, ScaleType::fp16}, ""}},
      {"q5_0", {"int5", {32, ScaleType::fp32}, ""}},
      {"q5_1", {"uint5", {32, ScaleType::fp16, MinType::fp16}, ""}},
      {"q8_0", {"int8", {32, ScaleType::fp16}, ""}},
      {"q4_k", {"uint4", {32, ScaleType::superblock, MinType::superblock}, ""}},
      {"q5_k", {"uint5", {32, ScaleType::superblock, MinType::superblock}, ""}},
      {"q6_k", {"int6", {16, ScaleType::superblock}, ""}},
      {"iq4_nl", {"iq4", {32, ScaleType::fp16}, ""}},
      {"mxfp4", {"fp4", {32, ScaleType::e8m0}, ""}},
      {"nvfp4", {"fp4", {16, ScaleType::e4m3, MinType::none, 0.125f}, ""}},
      {"int4", {"int4", {32, ScaleType::bf16}, ""}},
      {"gptq", {"uint4", {128, ScaleType::fp16, MinType::zeroPoint}, ""}},
  };
  Engine engine(3);
  for (auto [name, format] : formats) {
    for (const std::string& kernel : kernelNamesFor(format, kIntegerBlockDepth)) {
      format.kernel = kernel;
      double worst = 0;
      for (const Shape& shape : shapesFor(format)) {
        worst = std::max(worst, worstError(engine, format, shape));
      }
      std::printf("%s %s %g\n", kernel.c_str(), name, worst);
    }
  }
}
