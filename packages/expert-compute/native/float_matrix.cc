#include "float_matrix.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace llmkit {
namespace {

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
  if (cellBytes == 1) return scatter<1>(to, stride, from, bytes);
  throw std::logic_error("scatterCells has no case for this weight type's size");
}

bool hasE4m3Nan(const char* weights, size_t count) {
  uint8_t maxMagnitude = 0;
  for (size_t i = 0; i < count; i++) {
    maxMagnitude = std::max<uint8_t>(maxMagnitude, weights[i] & kE4m3Nan);
  }
  return maxMagnitude == kE4m3Nan;
}

}  // namespace

FloatMatrix::FloatMatrix(const FloatKernel& kernel, size_t depth, const Scaling& scaling)
    : PackedMatrix(depth),
      kernel_(kernel),
      scaling_(scaling),
      weightBytes_(bytesPerWeight(kernel.weightType)),
      scaleBytes_(kernel.weightType == FloatType::e4m3 ? sizeof(float) : 0),
      activationBlockDepth_(kBlockRowBytes / bytesPerElement(kernel.activationType)),
      blockDepth_(scaleBytes_ > 0 && scaling.groupSize < depth ? std::gcd(scaling.groupSize, activationBlockDepth_)
                                                               : activationBlockDepth_) {}

size_t FloatMatrix::panelBytes() const {
  return kernel_.panelWidth * (paddedDepth() * weightBytes_ + divideUp(depth(), blockDepth_) * scaleBytes_);
}

void FloatMatrix::setColumn(size_t column, const StoredRow& row) {
  // A cell is the weights of one column that a kernel reads in one step.
  const size_t cellBytes = depthMultiple() * weightBytes_;
  const size_t width = kernel_.panelWidth;
  const size_t lane = column % width;
  char* block = groupData(column / groupWidth());
  for (size_t start = 0; start < depth(); start += blockDepth_) {
    const size_t blockDepth = std::min(blockDepth_, paddedDepth() - start);
    const size_t count = std::min(blockDepth_, depth() - start);
    const char* from = row.weights + start * weightBytes_;
    char* panel = block + column % groupWidth() / width * blockPanelBytes(blockDepth);
    scatterCells(cellBytes, panel + lane * cellBytes, width * cellBytes, from, count * weightBytes_);
    if (scaleBytes_ > 0) {
      // The kernels read e4m3's NaN as a number, so the scale carries it.
      const float scale = hasE4m3Nan(from, count) ? NAN : row.scales[start / scaling_.groupSize];
      const float stored = scale * scaling_.factor * kE4m3OverFp16;
      std::memcpy(panel + width * blockDepth + lane * sizeof stored, &stored, sizeof stored);
    }
    block += groupWidth() / width * blockPanelBytes(blockDepth);
  }
}

size_t FloatMatrix::activationBytes(size_t rows) const {
  return rows * divideUp(paddedDepth(), activationBlockDepth_) * kBlockRowBytes;
}

void FloatMatrix::write(Activations to, size_t row, size_t start, const float* values, size_t count) const {
  const DType dtype = kernel_.activationType;
  size_t done = 0;
  while (done < count) {
    const size_t block = (start + done) / activationBlockDepth_;
    const size_t offset = (start + done) % activationBlockDepth_;
    const size_t length = std::min(count - done, activationBlockDepth_ - offset);
    char* place = to.data + (block * to.rows + row) * kBlockRowBytes + offset * bytesPerElement(dtype);
    convert(values + done, DType::fp32, place, dtype, length);
    done += length;
  }
}

void FloatMatrix::multiply(size_t group, Activations activations, float* sums) const {
  const size_t elementBytes = bytesPerElement(kernel_.activationType);
  const size_t endDepth = paddedDepth();
  const char* panel = groupData(group);
  const char* activationBlock = activations.data;
  size_t offset = 0;
  for (size_t start = 0; start < endDepth; start += blockDepth_) {
    const size_t blockDepth = std::min(blockDepth_, endDepth - start);
    const char* inputs = activationBlock + offset * elementBytes;
    const bool isFirstBlock = start == 0;
    for (size_t column = 0; column < groupWidth(); column += kernel_.panelWidth) {
      const char* scales = panel + kernel_.panelWidth * blockDepth * weightBytes_;
      kernel_.multiply({panel, scales, inputs, activations.rows, blockDepth, sums + column, groupWidth(), isFirstBlock});
      panel += blockPanelBytes(blockDepth);
    }
    offset += blockDepth;
    if (offset == activationBlockDepth_) {
      offset = 0;
      activationBlock += activations.rows * kBlockRowBytes;
    }
  }
}

}  // namespace llmkit
