#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace llmkit {

// Threads claim tasks one at a time, so a thread that shares its core with the event loop just takes fewer.
class ThreadPool {
 public:
  using Task = std::function<void(size_t task, size_t thread)>;

  // The thread that calls `run` counts as one.
  explicit ThreadPool(size_t threads);
  ~ThreadPool();

  size_t size() const { return workers_.size() + 1; }

  // Returns when every task is done. Calls must not overlap, and tasks must not throw.
  void run(size_t count, const Task& task);

 private:
  // One call of `run`.
  struct Round {
    const Task* task;
    size_t count;
    std::atomic<size_t> claimed{0};
    std::atomic<size_t> finished{0};
  };

  void runWorker(size_t thread);
  void claimTasks(Round& round, size_t thread);
  void stop();

  std::vector<std::thread> workers_;
  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  // The round is null once the pool stops. It is shared, because a worker may wake after its round has ended.
  std::shared_ptr<Round> round_;
  // Counts the changes of `round_`, so that a spinning worker sees one without the lock.
  std::atomic<size_t> generation_{0};
};

}  // namespace llmkit
