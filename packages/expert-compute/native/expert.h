#pragma once

#include "packed_matrix.h"

namespace llmkit {

enum class Matrix { gate, up, down };

namespace {

// Null for a value past the last enumerator, which lets a loop visit them all.
constexpr const char* nameOf(Matrix matrix) {
  switch (matrix) {
    case Matrix::gate: return "gate";
    case Matrix::up: return "up";
    case Matrix::down: return "down";
  }
  return nullptr;
}

}  // namespace

// The weights of down(silu(gate(x)) * up(x)). A neuron is one of the `intermediate` outputs of gate and up.
struct Expert {
  Expert(size_t number, const Kernel& kernel, size_t hidden, size_t intermediate, size_t threads, Arena& arena)
      : number(number),
        kernel(kernel),
        hidden(hidden),
        intermediate(intermediate),
        gateAndUp(kernel, 2 * paddedDepth(intermediate), hidden, threads, arena),
        down(kernel, hidden, intermediate, threads, arena) {}

  size_t neuronsPerGroup() const { return gateAndUp.groupWidth() / 2; }

  // Takes one row of a matrix in PyTorch's [out, in] order, in the kernel's weight format.
  void setRow(Matrix matrix, size_t row, const char* weights) {
    switch (matrix) {
      case Matrix::gate: return gateAndUp.setColumn(gateColumnOf(row), weights);
      case Matrix::up: return gateAndUp.setColumn(gateColumnOf(row) + neuronsPerGroup(), weights);
      case Matrix::down: return down.setColumn(row, weights);
    }
  }

  const size_t number;
  const Kernel& kernel;
  const size_t hidden;
  const size_t intermediate;
  // Each group holds some neurons' gate columns, then the same neurons' up columns, so one task activates them.
  PackedMatrix gateAndUp;
  PackedMatrix down;

 private:
  size_t gateColumnOf(size_t neuron) const {
    const size_t group = neuron / neuronsPerGroup();
    return group * gateAndUp.groupWidth() + neuron % neuronsPerGroup();
  }
};

}  // namespace llmkit
