// CRC-32, as `zlib.crc32` gives it.
#include <dlfcn.h>

#include <cstring>

#include "content.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace llmkit {
namespace {

using Crc = unsigned long (*)(unsigned long, const char*, unsigned);

// The function behind Node's `zlib.crc32`, which only JavaScript's thread could call otherwise.
Crc zlibCrc() {
  static const Crc crc = [] {
    const auto found = reinterpret_cast<Crc>(dlsym(RTLD_DEFAULT, "crc32"));
    // An empty call makes zlib pick its SIMD code.
    if (found) found(0, nullptr, 0);
    return found;
  }();
  return crc;
}

#ifdef __x86_64__
// x to the power `n` modulo CRC-32's polynomial, bit-reversed as carry-less multiplication needs it.
constexpr long long powerOfX(size_t n) {
  uint32_t value = 1u << 31;
  while (n-- > 0) value = value >> 1 ^ (value & 1 ? 0xedb88320 : 0);
  return static_cast<long long>(value) << 1;
}

// Node's x86 zlib uses tables, at a fraction of this speed. Carry-less multiplication folds each block of four
// vectors into the next without changing the remainder, which leaves zlib one block and the tail.
#define DEFINE_FOLDED(name, features, Vector, multiply)                                                       \
  __attribute__((target(features))) uint32_t name(const char* data, size_t length) {                          \
    Vector block[4], next, powers{};                                                                          \
    constexpr long long low = powerOfX(8 * sizeof block + 32), high = powerOfX(8 * sizeof block - 32);        \
    for (size_t i = 0; i < sizeof powers / 8; i++) powers[i] = i % 2 ? high : low;                            \
    memcpy(block, data, sizeof block);                                                                        \
    block[0][0] ^= UINT32_MAX;                                                                                \
    size_t at = sizeof block;                                                                                 \
    while (at + sizeof block <= length) {                                                                     \
      for (size_t i = 0; i < 4; i++, at += sizeof next) {                                                     \
        memcpy(&next, data + at, sizeof next);                                                                \
        block[i] = multiply(block[i], powers, 0x00) ^ multiply(block[i], powers, 0x11) ^ next;                \
      }                                                                                                       \
    }                                                                                                         \
    return zlibCrc()(zlibCrc()(UINT32_MAX, reinterpret_cast<char*>(block), sizeof block), data + at, length - at); \
  }

DEFINE_FOLDED(foldNarrow, "pclmul", __m128i, _mm_clmulepi64_si128)
DEFINE_FOLDED(foldWide, "avx512f,vpclmulqdq", __m512i, _mm512_clmulepi64_epi128)
#endif

}  // namespace

bool canChecksum() { return zlibCrc() != nullptr; }

uint32_t checksum(const char* data, size_t length) {
#ifdef __x86_64__
  if (length >= 4096 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("vpclmulqdq")) {
    return foldWide(data, length);
  }
  if (length >= 64 && __builtin_cpu_supports("pclmul")) return foldNarrow(data, length);
#endif
  return zlibCrc()(0, data, static_cast<unsigned>(length));
}

}  // namespace llmkit
