// Integer helpers, and scalar conversions between the dtypes. All conversions round to nearest, ties to even.
// They give the same bits as packages/tensor/src/float-bits.ts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "formats.h"

namespace llmkit {
// Each file gets its own copies: the linker must not share one that was compiled for a wider instruction set.
namespace {

constexpr size_t divideUp(size_t value, size_t divisor) { return (value + divisor - 1) / divisor; }
constexpr size_t roundUp(size_t value, size_t multiple) { return divideUp(value, multiple) * multiple; }

// Reads from an address that need not be aligned.
template <class T>
inline T loadAs(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class To, class From>
inline To bitsAs(From value) {
  static_assert(sizeof(To) == sizeof(From));
  return loadAs<To>(&value);
}

// Bit patterns of IEEE 754 floats. An fp32 has 23 fraction bits and an fp16 has 10.
constexpr int kFp32FractionBits = 23;
constexpr uint32_t kExtraFractionBits = 13;
constexpr uint32_t kFp32Magnitude = 0x7fffffff;
constexpr uint32_t kFp32Infinity = 0x7f800000;
constexpr uint32_t kFp16Sign = 0x8000;
constexpr uint32_t kFp16Magnitude = 0x7fff;
constexpr uint32_t kFp16Infinity = 0x7c00;
constexpr uint32_t kFp16QuietNan = 0x7e00;
constexpr uint32_t kFp16MinNormal = 0x400;
constexpr uint32_t kBf16QuietBit = 0x40;
// The difference between the two exponent biases, 127 - 15, in an fp32's exponent field.
constexpr uint32_t kBiasDifference = 112 << 23;
// The fp32 bits of 65520, from which values round to an fp16 infinity, and of 2^-14, the smallest normal fp16.
constexpr uint32_t kFp16OverflowAsFp32 = 0x477ff000;
constexpr uint32_t kFp16MinNormalAsFp32 = 0x38800000;

// Adding 1.5 * 2^23 rounds a float to a whole number, and leaves that number in its low bits.
constexpr float kRoundingShift = 12582912.0f;

// A bf16 is the upper half of an fp32.
inline float fromBf16(uint16_t half) { return bitsAs<float>(uint32_t{half} << 16); }

inline uint16_t toBf16(float value) {
  const uint32_t bits = bitsAs<uint32_t>(value);
  const bool isNan = value != value;
  // Just under half of the last kept bit is added, and one more where that bit is odd.
  return isNan ? (bits >> 16) | kBf16QuietBit : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

// Both cases are computed and one is picked, so that a loop of these has no branch and can be vectorised.
inline float fromFp16(uint16_t half) {
  const uint32_t magnitude = half & kFp16Magnitude;
  // Infinity and NaN move to the top of the exponent's range, which is twice as far.
  const uint32_t rebias = magnitude >= kFp16Infinity ? 2 * kBiasDifference : kBiasDifference;
  const uint32_t normal = (magnitude << kExtraFractionBits) + rebias;
  const uint32_t subnormal = bitsAs<uint32_t>(static_cast<float>(magnitude) * 0x1p-24f);
  return bitsAs<float>((half & kFp16Sign) << 16 | (magnitude < kFp16MinNormal ? subnormal : normal));
}

inline uint16_t toFp16(float value) {
  const uint32_t sign = (bitsAs<uint32_t>(value) >> 16) & kFp16Sign;
  const uint32_t magnitude = bitsAs<uint32_t>(value) & kFp32Magnitude;
  if (magnitude > kFp32Infinity) return sign | kFp16QuietNan;
  if (magnitude >= kFp16OverflowAsFp32) return sign | kFp16Infinity;
  if (magnitude >= kFp16MinNormalAsFp32) {
    const uint32_t lastKeptBit = (magnitude >> kExtraFractionBits) & 1;
    return sign | (magnitude - kBiasDifference + 0xfff + lastKeptBit) >> kExtraFractionBits;
  }
  // Floats just above one half are 2^-24 apart, as subnormal halves are, so this addition does the rounding.
  return sign | (bitsAs<uint32_t>(bitsAs<float>(magnitude) + 0.5f) - bitsAs<uint32_t>(0.5f));
}

// An e4m3 becomes an fp16 of 1/256 of its value, subnormals included, if it is sign-extended, shifted and masked.
constexpr int kE4m3ToFp16Shift = 7;
constexpr int16_t kE4m3InFp16Mask = static_cast<int16_t>(0xbf80);
constexpr float kE4m3OverFp16 = 256;
// All of these bits are set in its NaN.
constexpr uint8_t kE4m3Nan = 0x7f;

// The value must be one that an e4m3 can hold.
inline uint8_t toE4m3(float value) {
  const uint16_t half = toFp16(value / kE4m3OverFp16);
  return (half & kFp16Sign) >> 8 | (half & kFp16Magnitude) >> kE4m3ToFp16Shift;
}

template <class From, class To, class Convert>
inline void convertEach(const void* from, void* to, size_t count, Convert convert) {
  for (size_t i = 0; i < count; i++) {
    const To value = convert(loadAs<From>(static_cast<const char*>(from) + i * sizeof(From)));
    std::memcpy(static_cast<char*>(to) + i * sizeof(To), &value, sizeof value);
  }
}

// `widen` turns one `From` into a float.
template <class From, class Widen>
inline void convertThroughFloat(const void* from, Widen widen, void* to, DType toType, size_t count) {
  switch (toType) {
    case DType::fp32:
      return convertEach<From, float>(from, to, count, widen);
    case DType::bf16:
      return convertEach<From, uint16_t>(from, to, count, [&](From value) { return toBf16(widen(value)); });
    case DType::fp16:
      return convertEach<From, uint16_t>(from, to, count, [&](From value) { return toFp16(widen(value)); });
  }
  unknownEnumerator();
}

// Converts `count` values. Neither side needs to be aligned.
inline void convert(const void* from, DType fromType, void* to, DType toType, size_t count) {
  if (fromType == toType) {
    std::memcpy(to, from, count * bytesPerElement(toType));
    return;
  }
  switch (fromType) {
    case DType::fp32:
      return convertThroughFloat<float>(from, [](float value) { return value; }, to, toType, count);
    case DType::bf16:
      return convertThroughFloat<uint16_t>(from, [](uint16_t half) { return fromBf16(half); }, to, toType, count);
    case DType::fp16:
      return convertThroughFloat<uint16_t>(from, [](uint16_t half) { return fromFp16(half); }, to, toType, count);
  }
  unknownEnumerator();
}

}  // namespace
}  // namespace llmkit
