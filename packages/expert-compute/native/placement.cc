#include "placement.h"

#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>

#include <stdexcept>

namespace llmkit {
namespace {

// The most CPUs that a kernel can be built for.
constexpr size_t kMaskBits = 8192, kWordBits = 8 * sizeof(unsigned long);
// MPOL_BIND, whose header comes with libnuma.
constexpr int kBind = 2;

std::vector<unsigned long> maskOf(const std::vector<int>& members) {
  std::vector<unsigned long> mask(kMaskBits / kWordBits);
  for (const size_t member : members) mask.at(member / kWordBits) |= 1ul << member % kWordBits;
  return mask;
}

}  // namespace

Pinned::Pinned(const Placement& placement) {
  if (placement.cpus.empty()) return;
  before_ = maskOf({});
  if (syscall(SYS_sched_getaffinity, 0, kMaskBits / 8, before_.data()) < 0 ||
      syscall(SYS_sched_setaffinity, 0, kMaskBits / 8, maskOf(placement.cpus).data()) < 0) {
    throw std::runtime_error("the system refuses to pin a thread to the node's CPUs");
  }
}

Pinned::~Pinned() {
  if (!before_.empty()) syscall(SYS_sched_setaffinity, 0, kMaskBits / 8, before_.data());
}

void bindMemory(void* data, size_t bytes, const Placement& placement) {
  if (placement.node >= 0) syscall(SYS_mbind, data, bytes, kBind, maskOf({placement.node}).data(), kMaskBits, 0);
}

}  // namespace llmkit
#else
namespace llmkit {

Pinned::Pinned(const Placement&) {}
Pinned::~Pinned() {}
void bindMemory(void*, size_t, const Placement&) {}

}  // namespace llmkit
#endif
