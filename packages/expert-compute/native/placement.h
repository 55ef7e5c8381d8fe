// Keeps threads and memory on one NUMA node. Only Linux can; elsewhere these do nothing.
#pragma once

#include <cstddef>
#include <vector>

namespace llmkit {

struct Placement {
  // With a node below 0 and no CPUs, the system places memory and threads as it likes.
  int node = -1;
  std::vector<int> cpus;
};

// Confines this thread, and those that it starts, to the placement's CPUs while it lives.
class CpuPin {
 public:
  explicit CpuPin(const Placement& placement);
  CpuPin(const CpuPin&) = delete;
  CpuPin& operator=(const CpuPin&) = delete;
  ~CpuPin();

 private:
  std::vector<unsigned long> maskToRestore_;
};

// Binds memory to the node. Containers often forbid that, and a failure is ignored: memory then lands on the node of
// the thread that first writes it, which is pinned.
void bindMemory(void* data, size_t bytes, const Placement& placement);

}  // namespace llmkit
