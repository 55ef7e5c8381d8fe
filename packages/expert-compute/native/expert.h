// The weights of down(activation(gate(x), up(x))). A neuron is one of the `intermediate` outputs of gate and up.
#pragma once

#include <memory>
#include <string>

#include "arena.h"
#include "packed_matrix.h"

namespace llmkit {

// How one matrix is to be held.
struct MatrixFormat {
  // The name of a FloatType or of a CodeType.
  std::string weightType;
  Scaling scaling;
  // The name of its kernel.
  std::string kernel;
};

// The names of the kernels that this CPU can run for the format, fastest first.
std::vector<std::string> kernelNamesFor(const MatrixFormat& format, size_t depth);

// One of an expert's matrices, with what goes with it.
struct Projection {
  Projection(const MatrixFormat& format, size_t outputs, size_t inputs);

  const size_t outputs;
  const Scaling scaling;
  std::unique_ptr<PackedMatrix> matrix;
  // The bytes of one weight in a StoredRow.
  size_t storedWeightBytes = 1;
  // A value to add to each output. It is empty if there is none.
  std::vector<float> bias;
  // The input that each position of the depth takes. It is empty if they are in order.
  std::vector<int32_t> inputOrder;

  size_t groupCount() const { return divideUp(outputs, matrix->groupWidth()); }
};

struct Expert {
  // `gate` is null for an activation that has none.
  Expert(size_t number, const Activation& activation, std::unique_ptr<Projection> gate, Projection up, Projection down);

  // Gives the matrices their memory, in groups that suit this many threads.
  void allocate(size_t threads, Arena& arena);

  // Takes one row of a matrix in PyTorch's [out, in] order.
  void setRow(Projection& projection, size_t row, const StoredRow& weights);

  size_t hidden() const { return down.outputs; }
  size_t intermediate() const { return up.outputs; }

  const size_t number;
  const Activation activation;
  std::unique_ptr<Projection> gate;
  Projection up;
  Projection down;
  // Whether gate needs activations of its own, because its kernel or its order of inputs is not up's.
  const bool hasGateInputs;

 private:
  // The column of gate and up that computes each neuron. It is empty if they are in order.
  std::vector<size_t> columnOfNeuron_;
};

}  // namespace llmkit
