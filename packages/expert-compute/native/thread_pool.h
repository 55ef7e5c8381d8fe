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

  // Returns when every task is done. One call at a time; tasks must not throw.
  void run(size_t count, const Task& task);

 private:
  struct Round {
    const Task* task;
    size_t count;
    std::atomic<size_t> claimed{0}, finished{0};
  };

  void serve(size_t thread);
  void work(Round& round, size_t thread);
  void stop();

  std::vector<std::thread> workers_;
  std::mutex mutex_;
  std::condition_variable started_, finished_;
  // Null once the pool stops. Shared, because a worker may wake after its round has ended.
  std::shared_ptr<Round> round_;
  std::atomic<size_t> generation_{0};
};

}  // namespace llmkit
