#include "region.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstdint>

#include "failure.h"

namespace llmkit {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kHugePage = 2 << 20;

struct Mapping : Region {
  ~Mapping() override {
    if (start != MAP_FAILED) munmap(start, length);
  }
  void* start = MAP_FAILED;
  size_t length = 0;
};

}  // namespace

// On huge pages the kernel pins a buffer in a few steps, and hands it to the device in a few segments.
std::shared_ptr<Region> mapRegion(size_t bytes) {
  auto region = std::make_shared<Mapping>();
  const size_t alignment = bytes >= kHugePage ? kHugePage : kPage;
  region->length = bytes + alignment - kPage;
  region->start = mmap(nullptr, region->length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (region->start == MAP_FAILED) throw Failure("mmap", errno);
  const auto address = reinterpret_cast<uintptr_t>(region->start);
  region->data = reinterpret_cast<char*>((address + alignment - 1) / alignment * alignment);
  region->size = bytes;
#ifdef __linux__
  madvise(region->data, bytes, MADV_HUGEPAGE);
  // A fork must not share pages that a device is writing to.
  madvise(region->start, region->length, MADV_DONTFORK);
#endif
  for (size_t at = 0; at < bytes; at += kPage) static_cast<volatile char*>(region->data)[at] = 0;
  return region;
}

}  // namespace llmkit
