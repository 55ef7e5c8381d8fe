// The two sides of a matrix product, each laid out in the order that a kernel reads it.
// The depth is the dimension that the product sums over. A column is one output, which is one row in PyTorch's order.
#pragma once

#include "arena.h"
#include "kernel.h"

namespace llmkit {
namespace {

// An odd depth is padded with a zero, because bf16 dot products take pairs.
constexpr size_t paddedDepth(size_t depth) { return roundUp(depth, 2); }

}  // namespace

// Activations as [block of the depth][row][kBlockRowBytes], so a tile's rows sit at fixed offsets.
struct Activations {
  char* data;
  size_t rows;
  DType dtype;

  static size_t bytesFor(size_t rows, size_t depth, DType dtype) {
    return rows * roundUp(paddedDepth(depth) * bytesPerElement(dtype), kBlockRowBytes);
  }

  // Converts `count` values and stores them in a row, from position `start` of the depth on.
  void write(size_t row, size_t start, const void* values, DType valueType, size_t count) const;
};

// A weight matrix as [group][block of the depth][panel][depth][column].
// A panel is the columns of one register tile. A group of panels is one thread's task, and its panels share each
// block of activations while that is in cache.
class PackedMatrix {
 public:
  PackedMatrix(const Kernel& kernel, size_t columns, size_t depth, size_t threads, Arena& arena);

  size_t groupCount() const { return groupCount_; }
  size_t groupWidth() const { return groupWidth_; }
  size_t weightsPerGroup() const { return groupWidth_ * depth_; }

  // Stores one output's weights, given in the kernel's weight format.
  void setColumn(size_t column, const char* weights);

  // sums[row][0..groupWidth) = activations × the group's columns
  void multiply(size_t group, const Activations& activations, float* sums) const;

 private:
  const Kernel& kernel_;
  const size_t weightBytes_;
  const size_t unpaddedDepth_;
  const size_t depth_;
  const size_t blockDepth_;
  const size_t groupWidth_;
  const size_t groupCount_;
  char* const data_;
};

}  // namespace llmkit
