// For tests only: preloaded, it makes a process believe in the limit on descriptors that some containers have.
#include <sys/resource.h>

namespace {
rlimit descriptors = {1 << 30, 1 << 30};
}

extern "C" int getrlimit(__rlimit_resource_t resource, rlimit* limit) noexcept {
  if (resource != RLIMIT_NOFILE) return prlimit(0, static_cast<__rlimit_resource>(resource), nullptr, limit);
  *limit = descriptors;
  return 0;
}

extern "C" int setrlimit(__rlimit_resource_t resource, const rlimit* limit) noexcept {
  if (resource != RLIMIT_NOFILE) return prlimit(0, static_cast<__rlimit_resource>(resource), limit, nullptr);
  descriptors = *limit;
  return 0;
}
