// The activations, on whole vectors. src/activation.ts gives their formulas.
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
constexpr int kFp32ExponentBias = 127;

template <class Vec, class Mask>
inline Vec select(Mask mask, Vec ifSet, Vec ifClear) {
  return (Vec)((mask & (Mask)ifSet) | (~mask & (Mask)ifClear));
}

// These two leave a NaN as it is.
template <class Vec>
inline Vec atMost(Vec x, float limit) {
  return select(x > limit, Vec{} + limit, x);
}

template <class Vec>
inline Vec atLeast(Vec x, float limit) {
  return select(x < limit, Vec{} + limit, x);
}

// e^x to about 2 ulp, clamped to the range of normal floats. With x = n ln 2 + r, it is 2^n times a Taylor series
// for e^r.
template <class Vec>
inline Vec exponential(Vec x) {
  using Ints = decltype(x < x);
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

// value * sigmoid(x)
template <class Vec>
inline Vec timesSigmoid(Vec value, Vec x) {
  return value / (1.0f + exponential(-x));
}

// limit * tanh(x / limit). Near zero the exponential's form would lose its digits, so a series takes over.
template <class Vec>
inline Vec softClamp(Vec x, float limit) {
  constexpr float kSeriesBelow = 0.1f;
  const Vec ratio = x / limit;
  const Vec square = ratio * ratio;
  const Vec series = x * (1.0f - square * (1.0f / 3 - square * (2.0f / 15)));
  const Vec general = timesSigmoid(Vec{} + 2 * limit, 2 * ratio) - limit;
  return select(square >= kSeriesBelow * kSeriesBelow, general, series);
}

template <class Vec>
inline Vec neuronsOf(const Activation& activation, Vec gate, Vec up) {
  const auto [kind, gateLimit, upLimit, alpha] = activation;
  const Vec clampedGate = atMost(gate, gateLimit);
  const Vec clampedUp = atLeast(atMost(up, upLimit), -upLimit);
  switch (kind) {
    case ActivationKind::silu: return timesSigmoid(clampedGate, clampedGate) * clampedUp;
    case ActivationKind::swigluOai: return timesSigmoid(clampedGate, clampedGate * alpha) * (clampedUp + 1.0f);
    case ActivationKind::geluTanh: return timesSigmoid(gate, kGeluFactor * (gate + kGeluCubic * gate * gate * gate)) * up;
    case ActivationKind::situ: return timesSigmoid(softClamp(gate, gateLimit), gate) * softClamp(up, upLimit);
    case ActivationKind::relu2: return atLeast(up, 0) * atLeast(up, 0);
  }
  unknownEnumerator();
}

template <class Vec>
void activate(const Activation& activation, float* gate, const float* up, size_t count) {
  constexpr size_t kLanes = sizeof(Vec) / sizeof(float);
  const auto activateVector = [&](size_t at, size_t bytes) {
    Vec gates{};
    Vec ups{};
    std::memcpy(&gates, gate + at, bytes);
    std::memcpy(&ups, up + at, bytes);
    gates = neuronsOf(activation, gates, ups);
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
