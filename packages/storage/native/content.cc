// The content of a test page. src/content/pattern.ts defines it, and a test holds the two equal.
#include "content.h"

#include <cstring>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

#if defined(__x86_64__) && defined(__GLIBC__)
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

namespace llmkit {
namespace {

constexpr uint32_t kStep = 0x9e3779b9;

using Word = uint32_t __attribute__((aligned(1), may_alias));

inline uint32_t mix(uint32_t bits, uint32_t salt) {
  bits = (bits ^ (bits >> 16)) * 0x85ebca6b + salt;
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35;
  return bits ^ (bits >> 16);
}

VECTORISED void fillWords(Word* words, size_t count, uint32_t counter, uint32_t salt) {
  for (size_t i = 0; i < count; i++, counter += kStep) words[i] = mix(counter, salt);
}

VECTORISED uint32_t differingBits(const Word* words, size_t count, uint32_t counter, uint32_t salt) {
  uint32_t bits = 0;
  for (size_t i = 0; i < count; i++, counter += kStep) bits |= words[i] ^ mix(counter, salt);
  return bits;
}

#ifdef __x86_64__
// Takes a page out of every cache of the CPU, so that a device can write to it without first recalling each line.
__attribute__((target("clflushopt"))) void evict(char* data, size_t length) {
  constexpr size_t kCacheLineBytes = 64;
  constexpr unsigned kExtendedFeaturesLeaf = 7;
  static const bool isSupported = [] {
    unsigned a, b, c, d;
    return __get_cpuid_count(kExtendedFeaturesLeaf, 0, &a, &b, &c, &d) && (b & bit_CLFLUSHOPT);
  }();
  if (!isSupported) return;
  for (size_t at = 0; at < length; at += kCacheLineBytes) _mm_clflushopt(data + at);
}
#else
void evict(char*, size_t) {}
#endif

}  // namespace

int64_t workOnContent(Op op, char* data, size_t length, uint64_t key) {
  if (op == Op::Checksum) return checksum(data, length);

  const uint32_t counter = mix(static_cast<uint32_t>(key), mix(key >> 32, 0));
  const uint32_t salt = mix(key >> 32, counter);
  const size_t count = length / 4;
  const uint32_t last = mix(counter + static_cast<uint32_t>(count) * kStep, salt);
  Word* words = reinterpret_cast<Word*>(data);
  if (op == Op::Fill) {
    fillWords(words, count, counter, salt);
    memcpy(data + 4 * count, &last, length % 4);
    memcpy(data, &key, kKeyBytes);
    return 0;
  }
  const bool isCorrect = memcmp(data, &key, kKeyBytes) == 0 && memcmp(data + 4 * count, &last, length % 4) == 0 &&
                         differingBits(words + 2, count - 2, counter + 2 * kStep, salt) == 0;
  if (op == Op::VerifyAndEvict) evict(data, length);
  return isCorrect;
}

}  // namespace llmkit
