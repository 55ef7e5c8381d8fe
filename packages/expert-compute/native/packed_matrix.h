#pragma once

#include "arena.h"
#include "kernel.h"

namespace llmkit {

// Activations as [block of the depth][row][kBlockRowBytes], so a tile's rows sit at fixed offsets.
struct Activations {
  char* data;
  size_t rows;
  DType dtype;

  static size_t bytesFor(size_t rows, size_t depth, DType dtype) {
    return rows * roundUp(roundUp(depth, 2) * widthOf(dtype), kBlockRowBytes);
  }

  // Stores `count` values of a row, from position `at` on.
  void write(size_t row, size_t at, const void* values, DType type, size_t count) const;
};

// A weight matrix in the order that a pass reads it: [group][block of the depth][panel][depth][column].
// A column is one output. A group of panels is one thread's task; its panels share each block of activations.
class PackedMatrix {
 public:
  PackedMatrix(const Kernel& kernel, size_t columns, size_t depth, size_t threads, Arena& arena);

  size_t groups() const { return groups_; }
  size_t groupWidth() const { return groupWidth_; }
  size_t groupWeights() const { return groupWidth_ * depth_; }

  // Stores one output's weights, given in the kernel's weight type.
  void setColumn(size_t column, const char* weights);

  // sums[row][0..groupWidth) = activations × the group's columns
  void multiply(size_t group, const Activations& activations, float* sums) const;

 private:
  const Kernel& kernel_;
  const size_t givenDepth_;
  // Padded with a zero to whole pairs.
  const size_t depth_;
  const size_t blockDepth_;
  const size_t groupWidth_;
  const size_t groups_;
  char* const data_;
};

}  // namespace llmkit
