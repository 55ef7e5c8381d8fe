#pragma once

#include <cstddef>
#include <cstdint>

namespace llmkit {
namespace {

constexpr size_t kCacheLine = 64;

// Asks for a line in L2. The address is a number, since it may lie beyond the weights, where a pointer may not.
inline void prefetchLine(uintptr_t address) {
  constexpr int kRead = 0;
  constexpr int kToL2 = 2;
  __builtin_prefetch(reinterpret_cast<const void*>(address), kRead, kToL2);
}

}  // namespace
}  // namespace llmkit
