#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#include "failure.h"
#include "queue.h"

namespace llmkit {

// A descriptor of the engine's own, so that late I/O can never reach a file that reuses the caller's number.
class Descriptor {
 public:
  Descriptor(int fd, const char* call) : fd_(fd) {
    if (fd < 0) throw Failure(call, errno);
  }
  explicit Descriptor(int callers) : Descriptor(fcntl(callers, F_DUPFD_CLOEXEC, 0), "dup") {}
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() { close(fd_); }
  int fd() const { return fd_; }

 private:
  int fd_;
};

struct EngineOptions {
  int fd;
  // Each job keeps up to `entries` requests in flight.
  size_t jobs;
  size_t entries;
  // For usrbio alone.
  std::string path;
  std::string library;
};

// Each starts the workers that serve `queue`, and says where their buffers come from.
Allocator startUring(Queue& queue, const EngineOptions& options);
Allocator startThreads(Queue& queue, const EngineOptions& options);
Allocator startUsrbio(Queue& queue, const EngineOptions& options);
// Fills, verifies and checksums pages. It has no file.
Allocator startContent(Queue& queue, const EngineOptions& options);

}  // namespace llmkit
