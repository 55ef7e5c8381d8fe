#include "integer_matrix.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace llmkit {
namespace {

constexpr uint32_t kLowNibbles = 0x0f0f0f0f;
// Streams that are a power of two apart would compete for the same sets of the caches.
constexpr size_t kStreamGap = 5 * 64;
constexpr size_t kMaxPlanesPerRun = 8;
static_assert(kMaxPlanesPerRun * kStreamGap <= PackedMatrix::kSpareBytes);

size_t scaleSpanOf(size_t depth, const Scaling& scaling) {
  return scaling.groupSize >= depth ? kIntegerBlockDepth : std::gcd(scaling.groupSize, kIntegerBlockDepth);
}

template <class Value>
void storeAs(char* to, Value value) {
  std::memcpy(to, &value, sizeof value);
}

// The value came from a number of this type, so nothing is rounded.
void storeScale(char* to, ScaleType type, float value) {
  switch (type) {
    case ScaleType::fp32: return storeAs(to, value);
    case ScaleType::bf16: return storeAs(to, toBf16(value));
    case ScaleType::fp16: return storeAs(to, toFp16(value));
    case ScaleType::e8m0: return storeAs<uint8_t>(to, bitsAs<uint32_t>(value) >> kFp32FractionBits);
    case ScaleType::e4m3: return storeAs(to, toE4m3(value));
    case ScaleType::superblock: return storeAs(to, static_cast<int8_t>(value));
  }
  unknownEnumerator();
}

void storeMin(char* to, MinType type, float value) {
  switch (type) {
    case MinType::none: return;
    case MinType::fp16: return storeAs(to, toFp16(value));
    case MinType::zeroPoint:
    case MinType::superblock: return storeAs(to, static_cast<int8_t>(value));
  }
  unknownEnumerator();
}

// Packs one run of one column, whose codes are a byte each.
void storeRun(char* plane, size_t planeStride, const char* codes, const IntegerKernel& kernel) {
  const size_t steps = kernel.runLength / kStepActivationBytes;
  const auto stepAt = [&](size_t step) { return loadAs<uint32_t>(codes + step * kStepActivationBytes); };
  const auto addPlane = [&](uint32_t bits) {
    storeAs(plane, bits);
    plane += planeStride;
  };
  if (kernel.codeBits == 8) {
    for (size_t step = 0; step < steps; step++) addPlane(stepAt(step));
    return;
  }
  for (size_t step = 0; step < steps; step += 2) {
    addPlane((stepAt(step) & kLowNibbles) | (stepAt(step + 1) & kLowNibbles) << 4);
  }
  const size_t highBits = kernel.codeBits - 4;
  if (highBits == 0) return;
  uint32_t high = 0;
  for (size_t step = 0; step < steps; step++) {
    high |= (stepAt(step) >> 4 & kLowNibbles) << (step * highBits);
  }
  addPlane(high);
}

}  // namespace

size_t runLengthFor(CodeType type, size_t depth, const Scaling& scaling) {
  const size_t span = std::gcd(scaleSpanOf(depth, scaling), depth);
  if (span % kShortRun != 0) throw std::invalid_argument("the depth and the groups must be multiples of 16");
  // The sums of 32 six-bit codes would overflow 16 bits.
  return span % kLongRun == 0 && type != CodeType::int6 ? kLongRun : kShortRun;
}

IntegerMatrix::IntegerMatrix(const IntegerKernel& kernel, size_t depth, const Scaling& scaling)
    : PackedMatrix(depth),
      kernel_(kernel),
      scaling_(scaling),
      scaleSpan_(scaleSpanOf(depth, scaling)),
      blocks_(divideUp(depth, kIntegerBlockDepth)),
      fullBlock_(layoutFor(kIntegerBlockDepth)),
      lastBlock_(layoutFor(depth - (blocks_ - 1) * kIntegerBlockDepth)) {}

PanelLayout IntegerMatrix::layoutFor(size_t blockDepth) const {
  const size_t width = kernel_.panelWidth;
  const size_t scales = divideUp(blockDepth, scaleSpan_);
  PanelLayout layout{};
  const auto addPart = [&](size_t bytesPerColumn) {
    const size_t start = layout.bytes;
    layout.bytes += width * bytesPerColumn;
    return start;
  };
  layout.depth = blockDepth;
  layout.runsPerScaleLog2 = __builtin_ctzl(scaleSpan_ / kernel_.runLength);
  layout.scales = addPart(scales * bytesPerScale(scaling_.scaleType));
  layout.mins = addPart(scales * bytesPerMin(scaling_.minType));
  layout.superScales = addPart(scaling_.scaleType == ScaleType::superblock ? sizeof(uint16_t) : 0);
  layout.superMins = addPart(scaling_.minType == MinType::superblock ? sizeof(uint16_t) : 0);
  return layout;
}

size_t IntegerMatrix::planeStride() const {
  return groups() * (groupWidth() / panelWidth()) * planeBytesFor(depth()) + kStreamGap;
}

IntegerMatrix::Position IntegerMatrix::startOf(size_t group) const {
  const size_t panelsBefore = group * (groupWidth() / panelWidth());
  char* const planes = groupData(0);
  char* const scales = planes + planesPerRun() * planeStride();
  return {scales + panelsBefore * panelScaleBytes(), planes + panelsBefore * planeBytesFor(depth())};
}

void IntegerMatrix::skipPanels(Position& position, size_t panels, const PanelLayout& layout) const {
  position.scales += panels * layout.bytes;
  position.codes += panels * planeBytesFor(layout.depth);
}

void IntegerMatrix::setColumn(size_t column, const StoredRow& row) {
  const size_t lane = column % panelWidth();
  const size_t stride = planeStride();
  const size_t runBytes = planeBytesFor(kernel_.runLength);
  Position blockStart = startOf(column / groupWidth());
  for (size_t block = 0; block < blocks_; block++) {
    const PanelLayout& layout = layoutOf(block);
    Position panel = blockStart;
    skipPanels(panel, column % groupWidth() / panelWidth(), layout);
    storeScales(panel.scales, lane, block, row);
    const char* codes = row.weights + block * kIntegerBlockDepth;
    char* plane = panel.codes + lane * kStepActivationBytes;
    for (size_t start = 0; start < layout.depth; start += kernel_.runLength) {
      storeRun(plane, stride, codes + start, kernel_);
      plane += runBytes;
    }
    skipPanels(blockStart, groupWidth() / panelWidth(), layout);
  }
}

void IntegerMatrix::storeScales(char* panel, size_t lane, size_t block, const StoredRow& row) const {
  const PanelLayout& layout = layoutOf(block);
  const auto [groupSize, scaleType, minType, factor] = scaling_;
  for (size_t index = 0; index * scaleSpan_ < layout.depth; index++) {
    const size_t group = (block * kIntegerBlockDepth + index * scaleSpan_) / groupSize;
    const size_t position = index * kernel_.panelWidth + lane;
    storeScale(panel + layout.scales + position * bytesPerScale(scaleType), scaleType, row.scales[group]);
    if (row.mins) storeMin(panel + layout.mins + position * bytesPerMin(minType), minType, row.mins[group]);
  }
  const size_t laneOffset = lane * sizeof(uint16_t);
  if (row.superScales) storeAs(panel + layout.superScales + laneOffset, toFp16(row.superScales[block]));
  if (row.superMins) storeAs(panel + layout.superMins + laneOffset, toFp16(row.superMins[block]));
}

void IntegerMatrix::write(Activations to, size_t row, size_t start, const float* values, size_t count) const {
  auto* blocks = reinterpret_cast<QuantizedBlock*>(to.data);
  size_t done = 0;
  while (done < count) {
    const size_t block = (start + done) / kIntegerBlockDepth;
    const size_t offset = (start + done) % kIntegerBlockDepth;
    const size_t length = std::min(count - done, kIntegerBlockDepth - offset);
    kernel_.quantize(values + done, length / kernel_.runLength, blocks[block * to.rows + row], offset / kernel_.runLength);
    done += length;
  }
}

void IntegerMatrix::multiply(size_t group, Activations activations, float* sums) const {
  const auto* inputs = reinterpret_cast<const QuantizedBlock*>(activations.data);
  const size_t stride = planeStride();
  Position panel = startOf(group);
  for (size_t block = 0; block < blocks_; block++) {
    const PanelLayout& layout = layoutOf(block);
    const size_t planeBytes = planeBytesFor(layout.depth);
    const bool isFirstBlock = block == 0;
    for (size_t column = 0; column < groupWidth(); column += kernel_.panelWidth) {
      kernel_.multiply({panel.scales, panel.codes, stride, &layout, &scaling_, inputs, activations.rows, sums + column,
                        groupWidth(), isFirstBlock});
      panel.scales += layout.bytes;
      panel.codes += planeBytes;
    }
    inputs += activations.rows;
  }
}

}  // namespace llmkit
