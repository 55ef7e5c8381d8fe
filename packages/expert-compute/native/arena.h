#pragma once

#include <algorithm>
#include <deque>

#include "pages.h"
#include "placement.h"

namespace llmkit {

// Zeroed memory for weights. A mapping for each matrix would pass the kernel's limit on mappings in a large
// model, and leave the end of each on small pages.
class Arena {
 public:
  explicit Arena(const Placement& placement) : placement_(placement) {}

  char* take(size_t bytes) {
    bytes = roundUp(bytes, kAlignment);
    if (bytes > left_) {
      // A block's unused end is never touched, so it costs no memory.
      const size_t size = std::max(bytes, kBlock);
      blocks_.emplace_back().reserve(size);
      next_ = blocks_.back().data();
      left_ = size;
      bindMemory(next_, size, placement_);
    }
    left_ -= bytes;
    return (next_ += bytes) - bytes;
  }

 private:
  static constexpr size_t kAlignment = 64, kBlock = 128 << 20;

  const Placement& placement_;
  std::deque<Pages> blocks_;
  char* next_ = nullptr;
  size_t left_ = 0;
};

}  // namespace llmkit
