// The gated activation silu(gate) * up, on whole vectors. silu(x) is x / (1 + e^-x).
#pragma once

#include "../numbers.h"

namespace llmkit {
namespace {

// e^x is a normal float between these two.
constexpr float kMaxExponent = 88.0f;
constexpr float kMinExponent = -87.0f;
constexpr float kLog2OfE = 1.44269504f;
// ln 2 is kLn2High - kLn2Excess, as in Cephes' expf. The first has few bits, so its multiples are exact.
constexpr float kLn2High = 0.693359375f;
constexpr float kLn2Excess = 2.12194440e-4f;
// Adding 1.5 * 2^23 rounds a float to a whole number, and leaves that number in its low bits.
constexpr float kRoundingShift = 12582912.0f;
constexpr int kFp32ExponentBias = 127;
constexpr int kFp32FractionBits = 23;

// e^x to about 2 ulp, clamped to the range of normal floats. With x = n ln 2 + r, it is 2^n times a Taylor series
// for e^r.
template <class Vec>
inline Vec exponential(Vec x) {
  using Ints = decltype(x < x);
  const auto select = [](Ints mask, Vec ifSet, Vec ifClear) {
    return (Vec)((mask & (Ints)ifSet) | (~mask & (Ints)ifClear));
  };
  x = select(x < kMaxExponent, x, Vec{} + kMaxExponent);
  x = select(x > kMinExponent, x, Vec{} + kMinExponent);
  const Vec shifted = x * kLog2OfE + kRoundingShift;
  const Vec n = shifted - kRoundingShift;
  const Vec r = x - n * kLn2High + n * kLn2Excess;
  const Vec tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720));
  const Vec series = 1.0f + r * (1.0f + r * (0.5f + r * (1.0f / 6 + r * tail)));
  const Vec twoToTheN = (Vec)((((Ints)shifted + kFp32ExponentBias) & 0xff) << kFp32FractionBits);
  return series * twoToTheN;
}

// gate[i] = silu(gate[i]) * up[i]
template <class Vec>
void activate(float* gate, const float* up, size_t count) {
  constexpr size_t kLanes = sizeof(Vec) / sizeof(float);
  const auto activateVector = [&](size_t at, size_t bytes) {
    Vec gates{};
    Vec ups{};
    std::memcpy(&gates, gate + at, bytes);
    std::memcpy(&ups, up + at, bytes);
    gates = gates / (1.0f + exponential(-gates)) * ups;
    std::memcpy(gate + at, &gates, bytes);
  };
  size_t at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    activateVector(at, sizeof(Vec));
  }
  if (at < count) activateVector(at, (count - at) * sizeof(float));
}

}  // namespace
}  // namespace llmkit
