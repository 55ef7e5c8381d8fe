// CRC-32, as `zlib.crc32` gives it.
#include <dlfcn.h>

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
constexpr size_t kBlock = 64;

// Node's x86 zlib uses tables, at a fifth of this speed. Carry-less multiplication folds each block into the next
// without changing the remainder, which leaves zlib one block and the tail.
__attribute__((target("pclmul"))) uint32_t foldedChecksum(const char* data, size_t length) {
  // x^544 and x^480 modulo the polynomial, bit-reversed.
  const __m128i powers = _mm_set_epi64x(0x1c6e41596, 0x154442bd4);
  const auto* lanes = reinterpret_cast<const __m128i*>(data);
  __m128i block[4];
  for (size_t i = 0; i < 4; i++) block[i] = _mm_loadu_si128(lanes + i);
  block[0] ^= _mm_cvtsi32_si128(-1);
  for (size_t left = length / kBlock - 1; left > 0; left--) {
    lanes += 4;
    for (size_t i = 0; i < 4; i++) {
      block[i] = _mm_clmulepi64_si128(block[i], powers, 0x00) ^ _mm_clmulepi64_si128(block[i], powers, 0x11) ^
                 _mm_loadu_si128(lanes + i);
    }
  }
  const auto folded = zlibCrc()(UINT32_MAX, reinterpret_cast<const char*>(block), kBlock);
  return zlibCrc()(folded, reinterpret_cast<const char*>(lanes + 4), length % kBlock);
}
#endif

}  // namespace

bool canChecksum() { return zlibCrc() != nullptr; }

uint32_t checksum(const char* data, size_t length) {
#ifdef __x86_64__
  if (length >= kBlock && __builtin_cpu_supports("pclmul")) return foldedChecksum(data, length);
#endif
  return zlibCrc()(0, data, static_cast<unsigned>(length));
}

}  // namespace llmkit
