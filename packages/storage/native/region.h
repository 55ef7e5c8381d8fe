#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace llmkit {

// Memory that an engine can use in place. Requests share it, so it outlives any I/O that still targets it.
struct Region {
  virtual ~Region() = default;
  char* data = nullptr;
  size_t size = 0;
};

using Allocator = std::function<std::shared_ptr<Region>(size_t bytes)>;

// Zeroed, aligned for direct I/O, and already faulted in.
std::shared_ptr<Region> mapRegion(size_t bytes);

}  // namespace llmkit
