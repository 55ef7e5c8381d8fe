// Reads and checks the arguments that describe a matrix for the CPU and carry its weights. native-addon.ts declares them.
#pragma once

#include "arguments.h"
#include "expert.h"

namespace llmkit {

inline MatrixFormat matrixFormatOf(const Call& call, napi_value value) {
  const auto field = [&](const char* key) { return call.property(value, key); };
  MatrixFormat format;
  format.weightType = call.text(field("weightType"));
  if (napi_value kernel = field("kernel")) format.kernel = call.text(kernel);
  if (enumeratorNamed<DType>(format.weightType)) return format;
  format.scaling.groupSize = sizeOf(call, field("groupSize"));
  format.scaling.scaleType = call.enumerator<ScaleType>(field("scaleType"), "scale type");
  format.scaling.minType = call.enumerator<MinType>(field("minType"), "minimum type");
  format.scaling.factor = call.number(field("factor"));
  return format;
}

inline Projection projectionOf(const Call& call, napi_value value, size_t outputs, size_t inputs) {
  Projection projection(matrixFormatOf(call, value), outputs, inputs);
  if (napi_value given = call.property(value, "bias")) {
    const auto bias = call.floats(given);
    require(bias.length == outputs, "a bias does not match its matrix");
    projection.bias.assign(bias.data, bias.data + bias.length);
  }
  if (napi_value given = call.property(value, "inputOrder")) {
    const auto order = call.integers(given);
    require(order.length == inputs, "an order of inputs does not match its matrix");
    projection.inputOrder.assign(order.data, order.data + order.length);
    for (const int32_t input : projection.inputOrder) {
      require(input >= 0 && static_cast<size_t>(input) < inputs, "an order of inputs names one that does not exist");
    }
  }
  return projection;
}

// Some whole rows of one matrix.
class StoredRows {
 public:
  StoredRows(const Call& call, napi_value value, const Projection& projection) {
    const size_t depth = projection.matrix->depth();
    const auto weights = call.bytes(call.property(value, "weights"));
    rowBytes_ = depth * projection.storedWeightBytes;
    require(weights.length % rowBytes_ == 0, "the rows do not fit the matrix");
    count_ = weights.length / rowBytes_;
    first_.weights = weights.data;

    const Scaling& scaling = projection.scaling;
    if (scaling.groupSize == 0) return;
    groups_ = divideUp(depth, scaling.groupSize);
    superblocks_ = divideUp(depth, kIntegerBlockDepth);
    const auto floats = [&](const char* key, size_t perRow) {
      const auto values = call.floats(call.property(value, key));
      require(values.length == count_ * perRow, "the scales do not match the rows");
      return values.data;
    };
    first_.scales = floats("scales", groups_);
    if (scaling.minType != MinType::none) first_.mins = floats("mins", groups_);
    if (scaling.scaleType == ScaleType::superblock) first_.superScales = floats("superScales", superblocks_);
    if (scaling.minType == MinType::superblock) first_.superMins = floats("superMins", superblocks_);
  }

  size_t count() const { return count_; }

  StoredRow at(size_t row) const {
    const auto rowOf = [&](const float* values, size_t perRow) { return values ? values + row * perRow : nullptr; };
    return {first_.weights + row * rowBytes_, rowOf(first_.scales, groups_), rowOf(first_.mins, groups_),
            rowOf(first_.superScales, superblocks_), rowOf(first_.superMins, superblocks_)};
  }

 private:
  StoredRow first_{};
  size_t count_;
  size_t rowBytes_;
  size_t groups_ = 0;
  size_t superblocks_ = 0;
};

}  // namespace llmkit
