#include "placement.h"

#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>

#include <stdexcept>

namespace llmkit {
namespace {

// The most CPUs that Linux can be built for.
constexpr size_t kMaskBits = 8192;
constexpr size_t kMaskBytes = kMaskBits / 8;
constexpr size_t kWordBits = 8 * sizeof(unsigned long);
// MPOL_BIND is defined here, because its header comes only with libnuma.
constexpr int kMpolBind = 2;

std::vector<unsigned long> maskOf(const std::vector<int>& members) {
  std::vector<unsigned long> mask(kMaskBits / kWordBits);
  for (const size_t member : members) {
    mask.at(member / kWordBits) |= 1ul << (member % kWordBits);
  }
  return mask;
}

}  // namespace

CpuPin::CpuPin(const Placement& placement) {
  if (placement.cpus.empty()) return;
  maskToRestore_ = maskOf({});
  if (syscall(SYS_sched_getaffinity, 0, kMaskBytes, maskToRestore_.data()) < 0 ||
      syscall(SYS_sched_setaffinity, 0, kMaskBytes, maskOf(placement.cpus).data()) < 0) {
    throw std::runtime_error("the system refuses to pin a thread to the node's CPUs");
  }
}

CpuPin::~CpuPin() {
  if (!maskToRestore_.empty()) syscall(SYS_sched_setaffinity, 0, kMaskBytes, maskToRestore_.data());
}

void bindMemory(void* data, size_t bytes, const Placement& placement) {
  if (placement.node < 0) return;
  syscall(SYS_mbind, data, bytes, kMpolBind, maskOf({placement.node}).data(), kMaskBits, 0);
}

}  // namespace llmkit
#else
namespace llmkit {

CpuPin::CpuPin(const Placement&) {}
CpuPin::~CpuPin() {}
void bindMemory(void*, size_t, const Placement&) {}

}  // namespace llmkit
#endif
