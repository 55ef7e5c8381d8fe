// Rounds activations to 8 bits, with a scale for each run that maps its largest magnitude to 127. ggml does the same
// for runs of 32, and for runs of 256 with its K-quants.
#pragma once

#include "codes.h"

namespace llmkit {
namespace {

constexpr float kMaxActivation = 127;
// A run below this size is taken for zeros, since the reciprocal of its scale could overflow.
constexpr float kMinMagnitude = 1e-30f;

// The loops have a fixed length and no branch, so that the compiler turns them into vector instructions.
// It takes only the parameters that it needs, because GCC 12 miscompiles identical copies of it to empty functions.
template <class Isa, size_t RunLength, int Bias>
void quantize(const float* values, size_t runs, QuantizedBlock& block, size_t firstRun) {
  constexpr size_t kLength = RunLength;
  for (size_t run = firstRun; run < firstRun + runs; run++) {
    // As integers, magnitudes keep their order and NaN is the largest. A NaN thus reaches the scale, and every output.
    int32_t maxBits = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < kLength; i++) {
      const int32_t bits = bitsAs<int32_t>(values[i]) & kFp32Magnitude;
      maxBits = bits > maxBits ? bits : maxBits;
    }
    const float magnitude = bitsAs<float>(maxBits);
    const float multiplier = magnitude > kMinMagnitude ? kMaxActivation / magnitude : 0;

    int8_t rounded[kLength];
#pragma GCC unroll 1
    for (size_t i = 0; i < kLength; i++) {
      rounded[i] = static_cast<int8_t>(bitsAs<uint32_t>(values[i] * multiplier + kRoundingShift));
    }
    std::memcpy(block.values + run * kLength, rounded, kLength);

    // These are the sums of the first two and of the last two activations of every step.
    int32_t firstPairs = 0;
    int32_t secondPairs = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < kLength; i += kStepActivationBytes) {
      const auto step = loadAs<uint32_t>(rounded + i);
      const auto byteAt = [&](int index) { return static_cast<int32_t>(step << (24 - 8 * index)) >> 24; };
      firstPairs += byteAt(0) + byteAt(1);
      secondPairs += byteAt(2) + byteAt(3);
    }
    const float scale = magnitude * (1 / kMaxActivation);
    block.scales[run] = scale;
    block.sums[run] = scale * (firstPairs + secondPairs);
    block.starts[run] = Isa::startOf(-Bias * firstPairs, -Bias * secondPairs);
    values += kLength;
  }
}

}  // namespace
}  // namespace llmkit
