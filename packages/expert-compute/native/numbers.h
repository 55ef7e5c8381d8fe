// Scalar conversions between the dtypes. All round to nearest, ties to even.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace llmkit {

// In the order of `dtypes` in @llmkit/tensor.
enum class DType { fp32, bf16, fp16 };

// Each file gets its own copies: the linker must not share one that was compiled for a wider instruction set.
namespace {

constexpr size_t widthOf(DType dtype) { return dtype == DType::fp32 ? 4 : 2; }
constexpr size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
constexpr size_t divideUp(size_t a, size_t b) { return (a + b - 1) / b; }
constexpr size_t roundUp(size_t a, size_t b) { return divideUp(a, b) * b; }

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

inline float fromBf16(uint16_t half) { return bitsAs<float>(uint32_t{half} << 16); }

inline uint16_t toBf16(float value) {
  const uint32_t bits = bitsAs<uint32_t>(value);
  return value != value ? (bits >> 16) | 0x40 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

inline float fromFp16(uint16_t half) {
  const uint32_t magnitude = half & 0x7fffu;
  const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000u : 0x38000000u);
  const uint32_t subnormal = bitsAs<uint32_t>(static_cast<float>(magnitude) * 0x1p-24f);
  return bitsAs<float>((half & 0x8000u) << 16 | (magnitude < 0x400 ? subnormal : normal));
}

inline uint16_t toFp16(float value) {
  const uint32_t sign = (bitsAs<uint32_t>(value) >> 16) & 0x8000;
  const uint32_t magnitude = bitsAs<uint32_t>(value) & 0x7fffffff;
  if (magnitude > 0x7f800000) return sign | 0x7e00;
  if (magnitude >= 0x477ff000) return sign | 0x7c00;
  if (magnitude >= 0x38800000) return sign | (magnitude - 0x38000000 + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  // Floats just above one half are 2^-24 apart, as subnormal halves are, so this addition does the rounding.
  return sign | (bitsAs<uint32_t>(bitsAs<float>(magnitude) + 0.5f) - 0x3f000000);
}

template <class From, class To, class Convert>
inline void convertEach(const void* from, void* to, size_t count, Convert convert) {
  for (size_t i = 0; i < count; i++) {
    const To value = convert(loadAs<From>(static_cast<const char*>(from) + i * sizeof(From)));
    std::memcpy(static_cast<char*>(to) + i * sizeof(To), &value, sizeof value);
  }
}

// Neither side needs to be aligned.
inline void convert(const void* from, DType fromType, void* to, DType toType, size_t count) {
  const auto widened = [&](auto widen) {
    if (toType == DType::fp32) return convertEach<uint16_t, float>(from, to, count, widen);
    convertEach<uint16_t, uint16_t>(from, to, count, [&](uint16_t half) {
      return toType == DType::bf16 ? toBf16(widen(half)) : toFp16(widen(half));
    });
  };
  if (fromType == toType) std::memcpy(to, from, count * widthOf(toType));
  else if (fromType == DType::bf16) widened([](uint16_t half) { return fromBf16(half); });
  else if (fromType == DType::fp16) widened([](uint16_t half) { return fromFp16(half); });
  else if (toType == DType::bf16) convertEach<float, uint16_t>(from, to, count, [](float v) { return toBf16(v); });
  else convertEach<float, uint16_t>(from, to, count, [](float v) { return toFp16(v); });
}

}  // namespace
}  // namespace llmkit
