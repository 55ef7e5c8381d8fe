// Holds experts and runs batches through them, with no knowledge of Node.
#pragma once

#include <deque>

#include "batch.h"
#include "thread_pool.h"

namespace llmkit {

// One call at a time.
class Engine {
 public:
  explicit Engine(size_t threads, Placement placement = {});

  const Placement& placement() const { return placement_; }
  std::deque<Expert>& experts() { return experts_; }
  Expert& addExpert(const Kernel& kernel, size_t hidden, size_t intermediate);

  // Once `cancelled` is set it returns early, with the outputs unfinished.
  void forward(Batch& batch, const std::atomic<bool>& cancelled);

 private:
  // The rows that share one read of an expert's weights.
  struct Group {
    const Expert* expert;
    const Batch::Row* rows;
    size_t count;
    // Where its part of each scratch buffer starts.
    size_t inputsAt, neuronsAt, resultsAt;
  };

  // Groups that go through each phase together, so that small ones still fill every thread.
  struct Wave {
    std::vector<Group> groups;
    size_t rows = 0, work = 0, inputBytes = 0, neuronBytes = 0, resultFloats = 0, sumFloats = 0, widest = 0;

    void add(const Batch::Row* first, size_t count);
  };

  void run(const Wave& wave);
  void addResults(const Wave& wave);
  void each(size_t work, size_t count, const ThreadPool::Task& task);
  template <class Step>
  void eachColumnGroup(const Wave& wave, PackedMatrix Expert::*matrix, Step step);

  const Placement placement_;
  Arena arena_;
  std::deque<Expert> experts_;
  std::unique_ptr<ThreadPool> pool_;
  Pages inputs_, neurons_, sums_, results_, totals_;
};

}  // namespace llmkit
