// A matrix of floats. A panel lies as [depth][column], and for e4m3 its columns' scales follow it.
#pragma once

#include "packed_matrix.h"

namespace llmkit {

class FloatMatrix final : public PackedMatrix {
 public:
  // Only e4m3 weights use `scaling`.
  FloatMatrix(const FloatKernel& kernel, size_t depth, const Scaling& scaling);

  Activate activate() const override { return kernel_.activate; }
  size_t panelWidth() const override { return kernel_.panelWidth; }
  size_t depthMultiple() const override { return kStepActivationBytes / bytesPerElement(kernel_.activationType); }
  size_t panelBytes() const override;
  bool hasWholeGroups() const override { return true; }
  void setColumn(size_t column, const StoredRow& row) override;

  const void* activationKey() const override { return &kernel_; }
  size_t activationBytes(size_t rows) const override;
  void write(Activations to, size_t row, size_t start, const float* values, size_t count) const override;
  void multiply(size_t group, Activations activations, float* sums) const override;

 private:
  size_t blockPanelBytes(size_t depth) const { return kernel_.panelWidth * (depth * weightBytes_ + scaleBytes_); }

  const FloatKernel& kernel_;
  const Scaling scaling_;
  const size_t weightBytes_;
  const size_t scaleBytes_;
  // The depth of a block of activations.
  const size_t activationBlockDepth_;
  // The depth of a block of weights. It is shorter where that many weights would not share a scale.
  const size_t blockDepth_;
};

}  // namespace llmkit
