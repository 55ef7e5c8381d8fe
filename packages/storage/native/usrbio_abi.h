// The part of 3FS's USRBIO interface that the engine calls, declared here so that building needs no 3FS.
// test/usrbio_abi_check.cc compares it with 3FS's own hf3fs_usrbio.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>

namespace llmkit::usrbio {

constexpr size_t kMountBytes = 256;

// Shared memory that the 3FS daemon moves data to and from. The library keeps its address.
struct Iov {
  uint8_t* base;
  void* handle;
  char id[16];
  char mount[kMountBytes];
  size_t size;
  size_t blockSize;
  int numa;
};

// A ring of requests, in one direction.
struct Ior {
  Iov iov;
  void* handle;
  char mount[kMountBytes];
  bool forRead;
  int ioDepth;
  int priority;
  int timeout;
  uint64_t flags;
};

struct Cqe {
  int32_t index;
  int32_t reserved;
  int64_t result;
  const void* userdata;
};

// Each is exported with the prefix `hf3fs_`. An int is 0 or a negative errno, unless noted.
template <typename V = Iov, typename R = Ior, typename C = Cqe>
struct Functions {
  // The length with its terminator, or -1 for a path outside 3FS.
  int (*extract_mount_point)(char* mount, int capacity, const char* path);
  int (*iovcreate)(V*, const char* mount, size_t size, size_t blockSize, int numa);
  void (*iovunlink)(V*);
  void (*iovdestroy)(V*);
  int (*iorcreate4)(R*, const char* mount, int entries, bool forRead, int ioDepth, int timeoutMs, int numa,
                    uint64_t flags);
  void (*iordestroy)(R*);
  // Zero or less is success; an errno is positive.
  int (*reg_fd)(int fd, uint64_t flags);
  void (*dereg_fd)(int fd);
  // The slot taken, or -EAGAIN while the ring is full.
  int (*prep_io)(const R*, const V*, bool read, void* data, int fd, size_t offset, uint64_t length,
                 const void* userdata);
  int (*submit_ios)(const R*);
  // How many finished, which is fewer than `wanted` at the deadline.
  int (*wait_for_ios)(const R*, C*, int capacity, int wanted, const timespec* realtimeDeadline);
};

#define LLMKIT_USRBIO_FUNCTIONS(each)                                                                   \
  each(extract_mount_point) each(iovcreate) each(iovunlink) each(iovdestroy) each(iorcreate4)           \
  each(iordestroy) each(reg_fd) each(dereg_fd) each(prep_io) each(submit_ios) each(wait_for_ios)

#if defined(__x86_64__)
static_assert(sizeof(Iov) == 312 && offsetof(Iov, mount) == 32 && offsetof(Iov, numa) == 304);
static_assert(sizeof(Ior) == 600 && offsetof(Ior, forRead) == 576 && offsetof(Ior, flags) == 592);
static_assert(sizeof(Cqe) == 24 && offsetof(Cqe, result) == 8);
#endif

}  // namespace llmkit::usrbio
