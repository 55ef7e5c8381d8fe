#pragma once

#include "packed_matrix.h"

namespace llmkit {

enum class Matrix { gate, up, down };

// The weights of down(silu(gate(x)) * up(x)).
struct Expert {
  Expert(size_t number, const Kernel& kernel, size_t hidden, size_t intermediate, size_t threads, Arena& arena)
      : number(number),
        kernel(kernel),
        hidden(hidden),
        intermediate(intermediate),
        gateAndUp(kernel, 2 * roundUp(intermediate, 2), hidden, threads, arena),
        down(kernel, hidden, intermediate, threads, arena) {}

  // Takes one row of a matrix in PyTorch's [out, in] order, in the kernel's weight type.
  void setRow(Matrix matrix, size_t row, const char* weights) {
    if (matrix == Matrix::down) return down.setColumn(row, weights);
    const size_t neurons = gateAndUp.groupWidth() / 2;
    gateAndUp.setColumn(row / neurons * 2 * neurons + row % neurons + (matrix == Matrix::up ? neurons : 0), weights);
  }

  const size_t number;
  const Kernel& kernel;
  const size_t hidden, intermediate;
  // Each group holds some neurons' gate columns, then the same neurons' up columns, so one task activates them.
  PackedMatrix gateAndUp;
  PackedMatrix down;
};

}  // namespace llmkit
