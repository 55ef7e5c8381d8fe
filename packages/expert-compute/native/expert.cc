#include "expert.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "float_matrix.h"
#include "integer_matrix.h"

namespace llmkit {
namespace {

// Wide groups reuse activations while they are in cache, and narrow ones balance the threads.
constexpr size_t kMaxGroupWidth = 192;
constexpr size_t kGroupsPerThread = 16;

size_t chooseGroupWidth(size_t multiple, size_t columns, size_t threads) {
  const size_t multiples = divideUp(columns, multiple) / (threads * kGroupsPerThread);
  return std::max<size_t>(1, std::min(multiples, kMaxGroupWidth / multiple)) * multiple;
}

// Calls `use` with the format's kernels, which are of another class for floats than for codes.
template <class Use>
void withKernels(const MatrixFormat& format, size_t depth, Use use) {
  if (const auto type = enumeratorNamed<FloatType>(format.weightType)) return use(availableKernels(*type));
  const auto type = enumeratorNamed<CodeType>(format.weightType);
  if (!type) throw std::invalid_argument("unknown weight type \"" + format.weightType + "\"");
  use(availableKernels(*type, runLengthFor(*type, depth, format.scaling)));
}

void openMatrix(Projection& projection, const FloatKernel& kernel, size_t depth) {
  projection.matrix = std::make_unique<FloatMatrix>(kernel, depth, projection.scaling);
  projection.storedWeightBytes = bytesPerWeight(kernel.weightType);
}

void openMatrix(Projection& projection, const IntegerKernel& kernel, size_t depth) {
  projection.matrix = std::make_unique<IntegerMatrix>(kernel, depth, projection.scaling);
}

size_t groupBytes(const PackedMatrix& matrix, size_t groupWidth) {
  return groupWidth / matrix.panelWidth() * matrix.panelBytes();
}

void placeAlone(Projection& projection, size_t groupWidth, Arena& arena) {
  const size_t groups = divideUp(projection.outputs, groupWidth);
  const size_t stride = groupBytes(*projection.matrix, groupWidth);
  projection.matrix->place(arena.take(groups * stride + PackedMatrix::kSpareBytes), groupWidth, groups, stride);
}

bool readSameInputs(const Projection& a, const Projection& b) {
  return a.matrix->activationKey() == b.matrix->activationKey() && a.inputOrder == b.inputOrder;
}

}  // namespace

std::vector<std::string> kernelNamesFor(const MatrixFormat& format, size_t depth) {
  std::vector<std::string> names;
  withKernels(format, depth, [&](const auto& kernels) {
    for (const auto* kernel : kernels) names.push_back(kernel->name);
  });
  return names;
}

Projection::Projection(const MatrixFormat& format, size_t outputs, size_t inputs)
    : outputs(outputs), scaling(format.scaling) {
  withKernels(format, inputs, [&](const auto& kernels) {
    for (const auto* kernel : kernels) {
      if (format.kernel == kernel->name) openMatrix(*this, *kernel, inputs);
    }
  });
  if (!matrix) throw std::invalid_argument("this CPU has no " + format.kernel + " kernel for " + format.weightType);
}

Expert::Expert(size_t number, const Activation& activation, std::unique_ptr<Projection> gate, Projection up,
               Projection down)
    : number(number),
      activation(activation),
      gate(std::move(gate)),
      up(std::move(up)),
      down(std::move(down)),
      hasGateInputs(this->gate && !readSameInputs(*this->gate, this->up)) {
  // Where down wants its inputs in another order, gate and up compute them in that order, which costs a pass nothing.
  const std::vector<int32_t>& order = this->down.inputOrder;
  if (order.empty()) return;
  columnOfNeuron_.resize(order.size());
  for (size_t column = 0; column < order.size(); column++) {
    columnOfNeuron_[order[column]] = column;
  }
  for (Projection* projection : {this->gate.get(), &this->up}) {
    if (!projection || projection->bias.empty()) continue;
    const std::vector<float> bias = projection->bias;
    for (size_t column = 0; column < order.size(); column++) {
      projection->bias[column] = bias[order[column]];
    }
  }
}

void Expert::allocate(size_t threads, Arena& arena) {
  // A task computes the same neurons of gate and of up, and writes them in whole runs of down's activations.
  size_t multiple = std::lcm(up.matrix->panelWidth(), down.matrix->depthMultiple());
  if (gate) multiple = std::lcm(multiple, gate->matrix->panelWidth());
  const size_t neuronWidth = chooseGroupWidth(multiple, intermediate(), threads);
  const size_t neuronGroups = divideUp(intermediate(), neuronWidth);
  if (gate && gate->matrix->hasWholeGroups() && up.matrix->hasWholeGroups()) {
    // The groups of gate and up alternate, so that a thread reads memory in one stream.
    const size_t gateBytes = groupBytes(*gate->matrix, neuronWidth);
    const size_t stride = gateBytes + groupBytes(*up.matrix, neuronWidth);
    char* const data = arena.take(neuronGroups * stride);
    gate->matrix->place(data, neuronWidth, neuronGroups, stride);
    up.matrix->place(data + gateBytes, neuronWidth, neuronGroups, stride);
  } else {
    if (gate) placeAlone(*gate, neuronWidth, arena);
    placeAlone(up, neuronWidth, arena);
  }
  placeAlone(down, chooseGroupWidth(down.matrix->panelWidth(), hidden(), threads), arena);
}

void Expert::setRow(Projection& projection, size_t row, const StoredRow& weights) {
  const bool isMoved = &projection != &down && !columnOfNeuron_.empty();
  projection.matrix->setColumn(isMoved ? columnOfNeuron_[row] : row, weights);
}

}  // namespace llmkit
