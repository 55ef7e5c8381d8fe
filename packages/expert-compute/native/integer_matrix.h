// A matrix of integer codes with scales. Every quantised format but FP8 is repacked into this layout.
//
// A CPU reads several streams of memory at once much faster than one, so the matrix is held as several. One has each
// panel's scales, minimums and superblock's two fp16. Each of the others has one plane of every run, as [column][4 bytes].
// A step is the four neighbouring weights that one lane of a dot product takes:
//   8 bits     plane p is step p.
//   4 bits     plane p has step 2p in its low nibbles, and step 2p + 1 in its high ones.
//   5, 6 bits  the same, and then one more plane with the high bits of every step, the first step's lowest.
#pragma once

#include "packed_matrix.h"

namespace llmkit {

// The run that a kernel must have for weights that share their scales so. Throws if there is none.
size_t runLengthFor(CodeType type, size_t depth, const Scaling& scaling);

class IntegerMatrix final : public PackedMatrix {
 public:
  IntegerMatrix(const IntegerKernel& kernel, size_t depth, const Scaling& scaling);

  Activate activate() const override { return kernel_.activate; }
  size_t panelWidth() const override { return kernel_.panelWidth; }
  size_t depthMultiple() const override { return kernel_.runLength; }
  size_t panelBytes() const override { return panelScaleBytes() + planesPerRun() * planeBytesFor(depth()); }
  bool hasWholeGroups() const override { return false; }
  void setColumn(size_t column, const StoredRow& row) override;

  const void* activationKey() const override { return &kernel_; }
  size_t activationBytes(size_t rows) const override { return rows * blocks_ * sizeof(QuantizedBlock); }
  void write(Activations to, size_t row, size_t start, const float* values, size_t count) const override;
  void multiply(size_t group, Activations activations, float* sums) const override;

 private:
  // Where a panel starts in the stream of scales, and in that of first planes.
  struct Position {
    char* scales;
    char* codes;
  };

  size_t planesPerRun() const { return kernel_.runLength * kernel_.codeBits / 8 / kStepActivationBytes; }
  // The bytes that `depth` of one panel take in each stream of planes.
  size_t planeBytesFor(size_t depth) const { return depth / kernel_.runLength * kernel_.panelWidth * kStepActivationBytes; }
  size_t panelScaleBytes() const { return (blocks_ - 1) * fullBlock_.bytes + lastBlock_.bytes; }
  size_t planeStride() const;
  Position startOf(size_t group) const;
  void skipPanels(Position& position, size_t panels, const PanelLayout& layout) const;

  PanelLayout layoutFor(size_t blockDepth) const;
  const PanelLayout& layoutOf(size_t block) const { return block + 1 < blocks_ ? fullBlock_ : lastBlock_; }
  void storeScales(char* panel, size_t lane, size_t block, const StoredRow& row) const;

  const IntegerKernel& kernel_;
  const Scaling scaling_;
  // The weights that share one stored scale. A group that reaches beyond a block has a copy of its scale in each.
  const size_t scaleSpan_;
  const size_t blocks_;
  const PanelLayout fullBlock_;
  const PanelLayout lastBlock_;
};

}  // namespace llmkit
