#pragma once

#include <algorithm>
#include <deque>

#include "pages.h"
#include "placement.h"

namespace llmkit {

// Zeroed memory for weights. A mapping for each matrix would pass Linux's limit on mappings in a large
// model, and leave the end of each on small pages.
class Arena {
 public:
  explicit Arena(const Placement& placement) : placement_(placement) {}

  char* take(size_t bytes) {
    bytes = roundUp(bytes, kAlignment);
    if (bytes > bytesLeft_) {
      // A block's unused end is never touched, so it costs no memory.
      const size_t size = std::max(bytes, kBlockBytes);
      blocks_.emplace_back().reserve(size);
      next_ = blocks_.back().data();
      bytesLeft_ = size;
      bindMemory(next_, size, placement_);
    }
    bytesLeft_ -= bytes;
    char* const start = next_;
    next_ += bytes;
    return start;
  }

 private:
  static constexpr size_t kAlignment = 64;
  static constexpr size_t kBlockBytes = 128 << 20;

  const Placement& placement_;
  std::deque<Pages> blocks_;
  char* next_ = nullptr;
  size_t bytesLeft_ = 0;
};

}  // namespace llmkit
