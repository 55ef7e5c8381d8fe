#include "packed_matrix.h"

#include <algorithm>
#include <stdexcept>

namespace llmkit {
namespace {

// Wide groups reuse activations while they are in cache, and narrow ones balance the threads.
constexpr size_t kMaxGroupWidth = 192;
constexpr size_t kGroupsPerThread = 16;

size_t chooseGroupWidth(size_t panelWidth, size_t columns, size_t threads) {
  const size_t panelsPerGroup = divideUp(columns, panelWidth) / (threads * kGroupsPerThread);
  return std::clamp<size_t>(panelsPerGroup, 1, kMaxGroupWidth / panelWidth) * panelWidth;
}

// Copies `bytes` in cells that land `stride` apart. The last cell may be short.
template <size_t CellBytes>
void scatter(char* to, size_t stride, const char* from, size_t bytes) {
  while (bytes >= CellBytes) {
    std::memcpy(to, from, CellBytes);
    bytes -= CellBytes;
    from += CellBytes;
    to += stride;
  }
  std::memcpy(to, from, bytes);
}

// The cell's size is a template argument, so that each copy is a single move.
void scatterCells(size_t cellBytes, char* to, size_t stride, const char* from, size_t bytes) {
  if (cellBytes == 4) return scatter<4>(to, stride, from, bytes);
  if (cellBytes == 2) return scatter<2>(to, stride, from, bytes);
  throw std::logic_error("scatterCells has no case for this weight format's size");
}

}  // namespace

void Activations::write(size_t row, size_t start, const void* values, DType valueType, size_t count) const {
  const size_t elementBytes = bytesPerElement(dtype);
  const size_t blockDepth = kBlockRowBytes / elementBytes;
  size_t done = 0;
  while (done < count) {
    const size_t block = (start + done) / blockDepth;
    const size_t offset = (start + done) % blockDepth;
    const size_t length = std::min(count - done, blockDepth - offset);
    const char* from = static_cast<const char*>(values) + done * bytesPerElement(valueType);
    char* to = data + (block * rows + row) * kBlockRowBytes + offset * elementBytes;
    convert(from, valueType, to, dtype, length);
    done += length;
  }
}

PackedMatrix::PackedMatrix(const Kernel& kernel, size_t columns, size_t depth, size_t threads, Arena& arena)
    : kernel_(kernel),
      weightBytes_(bytesPerWeight(kernel.weightFormat)),
      unpaddedDepth_(depth),
      depth_(paddedDepth(depth)),
      blockDepth_(kBlockRowBytes / bytesPerElement(kernel.activationType)),
      groupWidth_(chooseGroupWidth(kernel.panelWidth, columns, threads)),
      groupCount_(divideUp(columns, groupWidth_)),
      data_(arena.take(groupCount_ * weightsPerGroup() * weightBytes_)) {}

void PackedMatrix::setColumn(size_t column, const char* weights) {
  // A cell is the weights of one column that a kernel reads in one step.
  const size_t weightsPerCell = kStepActivationBytes / bytesPerElement(kernel_.activationType);
  const size_t cellBytes = weightsPerCell * weightBytes_;
  const size_t lane = column % kernel_.panelWidth;
  const size_t columnsBeforePanel = column % groupWidth_ - lane;
  char* const group = data_ + column / groupWidth_ * weightsPerGroup() * weightBytes_;
  for (size_t start = 0; start < unpaddedDepth_; start += blockDepth_) {
    const size_t depth = std::min(blockDepth_, depth_ - start);
    char* panel = group + (start * groupWidth_ + columnsBeforePanel * depth) * weightBytes_;
    const size_t bytes = std::min(blockDepth_, unpaddedDepth_ - start) * weightBytes_;
    const char* from = weights + start * weightBytes_;
    scatterCells(cellBytes, panel + lane * cellBytes, kernel_.panelWidth * cellBytes, from, bytes);
  }
}

void PackedMatrix::multiply(size_t group, const Activations& activations, float* sums) const {
  const char* panel = data_ + group * weightsPerGroup() * weightBytes_;
  const char* block = activations.data;
  for (size_t start = 0; start < depth_; start += blockDepth_) {
    const size_t depth = std::min(blockDepth_, depth_ - start);
    const bool isFirstBlock = start == 0;
    for (size_t column = 0; column < groupWidth_; column += kernel_.panelWidth) {
      kernel_.multiply({panel, block, activations.rows, depth, sums + column, groupWidth_, isFirstBlock});
      panel += depth * kernel_.panelWidth * weightBytes_;
    }
    block += activations.rows * kBlockRowBytes;
  }
}

}  // namespace llmkit
