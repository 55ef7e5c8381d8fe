// A weight matrix, laid out in the order that its kernel reads it, and the activations that it multiplies.
// The depth is the dimension that the product sums over. A column is one output, which is one row in PyTorch's order.
//
// The weights are read as [group][block of the depth][panel], and the activations as [block of the depth][row].
// A panel is the columns of one register tile. A group of panels is one thread's task, and its panels share each
// block of activations while that is in cache.
#pragma once

#include <vector>

#include "kernel.h"

namespace llmkit {

class PackedMatrix {
 public:
  // What a matrix without whole groups may use beyond their size, to keep its streams apart.
  static constexpr size_t kSpareBytes = 4096;

  virtual ~PackedMatrix() = default;

  size_t depth() const { return depth_; }
  // The depth that the kernel walks. The weights beyond `depth` are zero, and the activations must be too.
  size_t paddedDepth() const { return roundUp(depth_, depthMultiple()); }
  size_t groupWidth() const { return groupWidth_; }

  virtual Activate activate() const = 0;
  virtual size_t panelWidth() const = 0;
  // Activations are written in multiples of this many.
  virtual size_t depthMultiple() const = 0;
  // The bytes of one panel over the whole depth.
  virtual size_t panelBytes() const = 0;
  // Whether a group's bytes lie together, so that another matrix's groups may lie between its own.
  virtual bool hasWholeGroups() const = 0;

  // Gives the matrix its zeroed memory, which is `groupStride` bytes for each group.
  void place(char* data, size_t groupWidth, size_t groups, size_t groupStride) {
    data_ = data;
    groupWidth_ = groupWidth;
    groups_ = groups;
    groupStride_ = groupStride;
  }

  // Stores one output's weights.
  virtual void setColumn(size_t column, const StoredRow& row) = 0;

  // Two matrices with the same key can read the same activations.
  virtual const void* activationKey() const = 0;
  virtual size_t activationBytes(size_t rows) const = 0;

  // The rows of activations that one read of the weights multiplies.
  struct Activations {
    char* data;
    size_t rows;
  };

  // Converts `count` values and stores them in a row, from position `start` of the depth on.
  virtual void write(Activations to, size_t row, size_t start, const float* values, size_t count) const = 0;

  // sums[row][0..groupWidth) = activations × the group's columns
  virtual void multiply(size_t group, Activations activations, float* sums) const = 0;

 protected:
  explicit PackedMatrix(size_t depth) : depth_(depth) {}

  size_t groups() const { return groups_; }
  char* groupData(size_t group) const { return data_ + group * groupStride_; }

 private:
  const size_t depth_;
  char* data_ = nullptr;
  size_t groupWidth_ = 0;
  size_t groups_ = 0;
  size_t groupStride_ = 0;
};

}  // namespace llmkit
