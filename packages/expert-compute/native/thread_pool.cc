#include "thread_pool.h"

#include <chrono>

namespace llmkit {
namespace {

// Long enough to bridge the phases of a pass, short enough that an idle server uses no CPU.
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
    for (size_t thread = 1; thread < threads; thread++) workers_.emplace_back(&ThreadPool::serve, this, thread);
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
  work(*round, 0);
  spinThenWait(mutex_, finished_, [&] { return round->finished == count; });
}

void ThreadPool::serve(size_t thread) {
  for (size_t seen = 0;;) {
    spinThenWait(mutex_, started_, [&] { return generation_ != seen; });
    std::unique_lock<std::mutex> lock(mutex_);
    seen = generation_;
    const auto round = round_;
    lock.unlock();
    if (!round) return;
    work(*round, thread);
  }
}

void ThreadPool::work(Round& round, size_t thread) {
  for (size_t index; (index = round.claimed++) < round.count;) {
    (*round.task)(index, thread);
    if (++round.finished < round.count) continue;
    std::lock_guard<std::mutex> lock(mutex_);
    finished_.notify_one();
  }
}

void ThreadPool::stop() {
  {
    std::lock_guard<std::mutex> lock(mutex_);
    round_ = nullptr;
    generation_++;
  }
  started_.notify_all();
  for (auto& worker : workers_) worker.join();
}

}  // namespace llmkit
