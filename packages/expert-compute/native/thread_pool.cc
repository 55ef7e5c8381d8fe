#include "thread_pool.h"

#include <chrono>

namespace llmkit {
namespace {

// A waiting thread spins for long enough to bridge the phases of a pass, and briefly enough that an idle server uses no CPU.
constexpr std::chrono::microseconds kSpin{200};

template <class Ready>
void spinThenWait(std::mutex& mutex, std::condition_variable& changed, Ready ready) {
  const auto deadline = std::chrono::steady_clock::now() + kSpin;
  while (std::chrono::steady_clock::now() < deadline) {
    if (ready()) return;
    std::this_thread::yield();
  }
  std::unique_lock<std::mutex> lock(mutex);
  changed.wait(lock, ready);
}

}  // namespace

ThreadPool::ThreadPool(size_t threads) {
  try {
    for (size_t thread = 1; thread < threads; thread++) {
      workers_.emplace_back(&ThreadPool::runWorker, this, thread);
    }
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::run(size_t count, const Task& task) {
  const auto round = std::make_shared<Round>();
  round->task = &task;
  round->count = count;
  {
    std::lock_guard<std::mutex> lock(mutex_);
    round_ = round;
    generation_++;
  }
  started_.notify_all();
  claimTasks(*round, 0);
  spinThenWait(mutex_, finished_, [&] { return round->finished == count; });
}

void ThreadPool::runWorker(size_t thread) {
  size_t seenGeneration = 0;
  while (true) {
    spinThenWait(mutex_, started_, [&] { return generation_ != seenGeneration; });
    std::unique_lock<std::mutex> lock(mutex_);
    seenGeneration = generation_;
    const auto round = round_;
    lock.unlock();
    if (!round) return;
    claimTasks(*round, thread);
  }
}

void ThreadPool::claimTasks(Round& round, size_t thread) {
  while (true) {
    const size_t index = round.claimed++;
    if (index >= round.count) return;
    (*round.task)(index, thread);
    if (++round.finished == round.count) {
      std::lock_guard<std::mutex> lock(mutex_);
      finished_.notify_one();
    }
  }
}

void ThreadPool::stop() {
  {
    std::lock_guard<std::mutex> lock(mutex_);
    round_ = nullptr;
    generation_++;
  }
  started_.notify_all();
  for (auto& worker : workers_) {
    worker.join();
  }
}

}  // namespace llmkit
