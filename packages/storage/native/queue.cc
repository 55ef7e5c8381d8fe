#include "queue.h"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <thread>
#include <utility>

#include "failure.h"

namespace llmkit {

// A completion may be held back only if its request took less than this, and only so many are held at once.
constexpr double kQuickMs = 2;
constexpr size_t kMaxHeld = 64;

double nowMs() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Queue::add(std::vector<Request>& requests) {
  std::vector<std::shared_ptr<Bell>> bells;
  size_t toWake;
  {
    std::lock_guard lock(mutex_);
    if (!stopped_) std::move(requests.begin(), requests.end(), std::back_inserter(waiting_));
    backlog_ = waiting_.size();
    toWake = std::min(blocked_, requests.size());
    for (size_t room = 0; room < waiting_.size() && !sleepers_.empty(); sleepers_.pop_back()) {
      room += sleepers_.back().room;
      bells.push_back(std::move(sleepers_.back().bell));
    }
  }
  requests.clear();
  for (auto& bell : bells) bell->ring();
  while (toWake-- > 0) added_.notify_one();
}

bool Queue::take(std::vector<Request>& out, size_t room, size_t maxBytes, const std::shared_ptr<Bell>& bell) {
  std::unique_lock lock(mutex_);
  if (bell) {
    const auto mine = [&](const Sleeper& sleeper) { return sleeper.bell == bell; };
    sleepers_.erase(std::remove_if(sleepers_.begin(), sleepers_.end(), mine), sleepers_.end());
  } else {
    blocked_++;
    added_.wait(lock, [&] { return stopped_ || !waiting_.empty(); });
    blocked_--;
  }
  if (stopped_) return false;
  const double now = nowMs();
  for (size_t bytes = 0; room > 0 && bytes < maxBytes && !waiting_.empty(); room--) {
    bytes += waiting_.front().length;
    out.push_back(std::move(waiting_.front()));
    out.back().startedMs = now;
    waiting_.pop_front();
  }
  backlog_.store(waiting_.size(), std::memory_order_relaxed);
  if (bell && room > 0 && waiting_.empty()) sleepers_.push_back({bell, room});
  return true;
}

void Queue::finish(const Completion* completions, size_t count) {
  if (count == 0) return;
  std::lock_guard lock(finishedMutex_);
  finished_.insert(finished_.end(), completions, completions + count);
  // Waking JavaScript costs as much as a small page's I/O. While quick requests wait in a long line, more of them
  // are about to finish, and they can share one wake-up.
  const bool canWait = finished_.size() < std::min(kMaxHeld, backlog_ / 4) && completions->elapsedMs < kQuickMs;
  if (!canWait) announce();
}

void Queue::nudge() {
  std::lock_guard lock(finishedMutex_);
  announce();
}

void Queue::announce() {
  if (announced_ || finished_.empty() || !notify_) return;
  announced_ = true;
  notify_();
}

std::vector<Completion> Queue::collect() {
  std::lock_guard lock(finishedMutex_);
  announced_ = false;
  return std::exchange(finished_, {});
}

void Queue::setListener(std::function<void()> notify) {
  std::lock_guard lock(finishedMutex_);
  notify_ = std::move(notify);
}

void Queue::stop() {
  std::lock_guard lock(mutex_);
  stopped_ = true;
  waiting_.clear();
  for (auto& sleeper : sleepers_) sleeper.bell->ring();
  sleepers_.clear();
  added_.notify_all();
}

void Queue::spawn(std::function<void(Queue&)> worker) {
  std::lock_guard lock(mutex_);
  try {
    std::thread([self = shared_from_this(), worker = std::move(worker)]() mutable {
      worker(*self);
      // What the worker owned is closed by the time `join` returns.
      worker = nullptr;
      std::lock_guard lock(self->mutex_);
      if (--self->workers_ == 0) self->ended_.notify_all();
    }).detach();
  } catch (const std::system_error& error) {
    throw Failure("pthread_create", error.code().value());
  }
  workers_++;
}

void Queue::join() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [&] { return workers_ == 0; });
}

}  // namespace llmkit
