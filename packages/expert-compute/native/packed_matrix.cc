#include "packed_matrix.h"

#include <algorithm>

namespace llmkit {
namespace {

// Wide groups reuse activations while they are in cache; narrow ones balance the threads.
constexpr size_t kWidestGroup = 192;
constexpr size_t kGroupsPerThread = 16;

size_t chooseGroupWidth(size_t panelWidth, size_t columns, size_t threads) {
  const size_t panels = divideUp(columns, panelWidth) / (threads * kGroupsPerThread);
  return std::clamp<size_t>(panels, 1, kWidestGroup / panelWidth) * panelWidth;
}

template <size_t Bytes>
void scatter(char* to, size_t stride, const char* from, size_t bytes) {
  for (; bytes >= Bytes; bytes -= Bytes, from += Bytes, to += stride) std::memcpy(to, from, Bytes);
  std::memcpy(to, from, bytes);
}

}  // namespace

void Activations::write(size_t row, size_t at, const void* values, DType type, size_t count) const {
  const size_t blockDepth = kBlockRowBytes / widthOf(dtype);
  for (size_t done = 0; done < count;) {
    const size_t block = (at + done) / blockDepth, offset = (at + done) % blockDepth;
    const size_t length = std::min(count - done, blockDepth - offset);
    char* to = data + (block * rows + row) * kBlockRowBytes + offset * widthOf(dtype);
    convert(static_cast<const char*>(values) + done * widthOf(type), type, to, dtype, length);
    done += length;
  }
}

PackedMatrix::PackedMatrix(const Kernel& kernel, size_t columns, size_t depth, size_t threads, Arena& arena)
    : kernel_(kernel),
      givenDepth_(depth),
      depth_(roundUp(depth, 2)),
      blockDepth_(kBlockRowBytes / widthOf(kernel.activationType)),
      groupWidth_(chooseGroupWidth(kernel.panelWidth, columns, threads)),
      groups_(divideUp(columns, groupWidth_)),
      data_(arena.take(groups_ * groupWeights() * widthOf(kernel.weightType))) {}

void PackedMatrix::setColumn(size_t column, const char* weights) {
  const size_t width = widthOf(kernel_.weightType);
  const size_t cell = kernel_.activationType == DType::bf16 ? 2 * width : width;
  const size_t lane = column % kernel_.panelWidth;
  const size_t panelStart = column % groupWidth_ - lane;
  char* const group = data_ + column / groupWidth_ * groupWeights() * width;
  for (size_t start = 0; start < givenDepth_; start += blockDepth_) {
    char* panel = group + (start * groupWidth_ + panelStart * std::min(blockDepth_, depth_ - start)) * width;
    const size_t bytes = std::min(blockDepth_, givenDepth_ - start) * width;
    const auto store = cell == 4 ? scatter<4> : scatter<2>;
    store(panel + lane * cell, kernel_.panelWidth * cell, weights + start * width, bytes);
  }
}

void PackedMatrix::multiply(size_t group, const Activations& activations, float* sums) const {
  const size_t width = widthOf(kernel_.weightType);
  const char* weights = data_ + group * groupWeights() * width;
  const char* block = activations.data;
  for (size_t start = 0; start < depth_; start += blockDepth_, block += activations.rows * kBlockRowBytes) {
    const size_t depth = std::min(blockDepth_, depth_ - start);
    for (size_t column = 0; column < groupWidth_; column += kernel_.panelWidth) {
      kernel_.multiply({weights, block, activations.rows, depth, sums + column, groupWidth_, start == 0});
      weights += depth * kernel_.panelWidth * width;
    }
  }
}

}  // namespace llmkit
