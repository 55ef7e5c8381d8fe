#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "region.h"

namespace llmkit {

// src/engines/addon.ts numbers these alike.
enum class Op { Read, Write, Fill, Verify, Checksum, VerifyAndEvict };

double nowMs();

struct Completion {
  double tag;
  // Bytes moved, or a negative errno.
  double result;
  double elapsedMs;
};

struct Request {
  double tag;
  Op op;
  std::shared_ptr<Region> region;
  char* data;
  size_t length;
  // The offset in the file, or the key of the content.
  uint64_t argument;
  // When a worker took it, so that waiting for a turn is no part of its latency.
  double startedMs;

  Completion finished(int64_t result, double atMs) const {
    return {tag, static_cast<double>(result), atMs - startedMs};
  }
};

// Wakes a worker that sleeps in the kernel rather than on the queue.
struct Bell {
  virtual void ring() = 0;

 protected:
  ~Bell() = default;
};

// Requests wait here in order until a worker has room, so the device stays at full depth while JavaScript is
// busy. Workers are detached and own the queue: one that hangs in the kernel holds up nothing else.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  // JavaScript's thread calls these five.
  void add(std::vector<Request>& requests);
  std::vector<Completion> collect();
  // `notify` runs on a worker when there is something to collect.
  void setListener(std::function<void()> notify);
  // Announces the completions that `finish` has held back.
  void nudge();
  // Drops the requests that wait, and lets the workers end.
  void stop();

  void spawn(std::function<void(Queue&)> worker);
  void join();

  // Appends up to `room` requests, or about `maxBytes` of them. With none waiting it blocks, or, given a bell,
  // returns at once and rings it later. False once stopped.
  bool take(std::vector<Request>& out, size_t room, size_t maxBytes = SIZE_MAX,
            const std::shared_ptr<Bell>& bell = nullptr);
  void finish(const Completion* completions, size_t count);

 private:
  struct Sleeper {
    std::shared_ptr<Bell> bell;
    size_t room;
  };

  void announce();

  std::mutex mutex_;
  std::condition_variable added_;
  std::condition_variable ended_;
  std::deque<Request> waiting_;
  // The workers that sleep in the kernel with room for more requests.
  std::vector<Sleeper> sleepers_;
  // The workers that are waiting in `take`.
  size_t blocked_ = 0;
  size_t workers_ = 0;
  bool stopped_ = false;
  // The size of `waiting_`, for `finish`, which does not hold its mutex.
  std::atomic<size_t> backlog_ = 0;

  std::mutex finishedMutex_;
  std::vector<Completion> finished_;
  bool announced_ = false;
  std::function<void()> notify_;
};

}  // namespace llmkit
