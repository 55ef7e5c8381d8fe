// The AVX-512 instructions that the kernels use, as plain loops, since QEMU has none. With this included first, the
// kernels' own code for 16 lanes runs on any CPU with AVX2. The kernels set every lane of their masks.
#pragma once

#include <immintrin.h>

#include <cstdint>

namespace emulated {

typedef int8_t Int8x16 __attribute__((vector_size(16)));
typedef int8_t Int8x64 __attribute__((vector_size(64)));
typedef uint8_t Uint8x64 __attribute__((vector_size(64)));
typedef uint16_t Uint16x16 __attribute__((vector_size(32)));
typedef int32_t Int32x16 __attribute__((vector_size(64)));

static inline __m512 widenHalves(__m256i halves) {
  __m512 floats;
  for (int lane = 0; lane < 16; lane++) floats[lane] = _cvtsh_ss(((Uint16x16)halves)[lane]);
  return floats;
}

static inline __m512i dot(__m512i sums, __m512i unsignedBytes, __m512i signedBytes) {
  auto lanes = (Int32x16)sums;
  for (int byte = 0; byte < 64; byte++) lanes[byte / 4] += ((Uint8x64)unsignedBytes)[byte] * ((Int8x64)signedBytes)[byte];
  return (__m512i)lanes;
}

// The table is the same in each quarter of the vector, and no index has its top bit set.
static inline __m512i lookUp(__m128i table, __m512i indices) {
  Int8x64 entries;
  for (int byte = 0; byte < 64; byte++) entries[byte] = ((Int8x16)table)[((Int8x64)indices)[byte]];
  return (__m512i)entries;
}

}  // namespace emulated

#define _mm512_maskz_cvtepu16_epi32(mask, x) __builtin_convertvector((emulated::Uint16x16)(x), emulated::Int32x16)
#define _mm512_maskz_cvtepi8_epi32(mask, x) __builtin_convertvector((emulated::Int8x16)(x), emulated::Int32x16)
#define _mm512_maskz_cvtph_ps(mask, x) emulated::widenHalves(x)
#define _mm512_maskz_broadcast_i32x4(mask, x) (x)
#define _mm512_shuffle_epi8 emulated::lookUp
#define _mm512_dpbusd_epi32 emulated::dot
#define __builtin_cpu_supports(name) true
