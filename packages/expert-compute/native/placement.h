// Keeps threads and memory on one NUMA node. Only Linux can; elsewhere these do nothing.
#pragma once

#include <cstddef>
#include <vector>

namespace llmkit {

struct Placement {
  // Below 0, the system decides.
  int node = -1;
  std::vector<int> cpus;
};

// Confines this thread, and those that it starts, to the placement's CPUs while it lives.
class Pinned {
 public:
  explicit Pinned(const Placement& placement);
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  ~Pinned();

 private:
  // The mask to restore.
  std::vector<unsigned long> before_;
};

// Containers often forbid this. Memory then lands where it is first written, which a pinned thread does.
void bindMemory(void* data, size_t bytes, const Placement& placement);

}  // namespace llmkit
