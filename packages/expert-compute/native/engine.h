// Holds experts and runs batches through them, with no knowledge of Node. engine.cc states the method.
#pragma once

#include <deque>

#include "batch.h"
#include "thread_pool.h"

namespace llmkit {

// Calls must not overlap.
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
  struct RowGroup {
    const Expert* expert;
    const Batch::Row* rows;
    size_t count;
    // Where its part of each scratch buffer starts: in bytes for the first two, and in floats for the last.
    size_t inputsOffset;
    size_t neuronsOffset;
    size_t resultsOffset;
  };

  // Row groups that go through each phase together, so that small ones still fill every thread.
  struct Wave {
    std::vector<RowGroup> groups;
    size_t rows = 0;
    // The multiply-adds of one of the three matrices.
    size_t work = 0;
    size_t maxHidden = 0;
    // What it needs of each scratch buffer.
    size_t inputBytes = 0;
    size_t neuronBytes = 0;
    size_t resultFloats = 0;
    size_t sumFloatsPerThread = 0;

    void add(const Batch::Row* first, size_t count);
  };

  void runWave(const Wave& wave);
  void gatherInputs(const Wave& wave);
  void computeNeurons(const Wave& wave);
  void computeOutputs(const Wave& wave);
  void addResultsToTotals(const Wave& wave);

  Activations inputsOf(const RowGroup& group) const;
  Activations neuronsOf(const RowGroup& group) const;
  float* resultOf(const RowGroup& group, size_t row) const;

  void runTasks(size_t work, size_t count, const ThreadPool::Task& task);
  template <class Step>
  void forEachTotal(const Batch& batch, Step step);
  template <class Step>
  void forEachColumnGroup(const Wave& wave, PackedMatrix Expert::*matrix, Step step);

  const Placement placement_;
  Arena arena_;
  std::deque<Expert> experts_;
  std::unique_ptr<ThreadPool> pool_;

  // The scratch buffers, which grow to the largest wave so far.
  Pages inputs_;   // The tokens, converted for their kernels.
  Pages neurons_;  // silu(gate(x)) * up(x), which is the input of down.
  Pages sums_;     // Each thread's sums for the column group that it is on.
  Pages results_;  // The outputs of weighted rows, before they are weighted.
  Pages totals_;   // Each token's weighted sum.
};

}  // namespace llmkit
