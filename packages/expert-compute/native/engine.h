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
  Expert& addExpert(const Activation& activation, std::unique_ptr<Projection> gate, Projection up, Projection down);

  // Once `cancelled` is set it returns early, with the outputs unfinished.
  void forward(Batch& batch, const std::atomic<bool>& cancelled);

 private:
  // The rows that share one read of an expert's weights.
  struct RowGroup {
    const Expert* expert;
    const Batch::Row* rows;
    size_t count;
    // Where its part of each scratch buffer starts: in floats for the results, and else in bytes.
    size_t gateInputsOffset;
    size_t upInputsOffset;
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
    size_t workspaceFloats = 0;

    void add(const Batch::Row* first, size_t count);
  };

  void runWave(const Wave& wave);
  void gatherInputs(const Wave& wave);
  void computeNeurons(const Wave& wave);
  void computeOutputs(const Wave& wave);
  void addResultsToTotals(const Wave& wave);

  using Activations = PackedMatrix::Activations;
  Activations gateInputsOf(const RowGroup& group) const { return {inputs_.data() + group.gateInputsOffset, group.count}; }
  Activations upInputsOf(const RowGroup& group) const { return {inputs_.data() + group.upInputsOffset, group.count}; }
  Activations neuronsOf(const RowGroup& group) const { return {neurons_.data() + group.neuronsOffset, group.count}; }
  float* workspaceOf(const Wave& wave, size_t thread) const;
  float* resultOf(const RowGroup& group, size_t row) const;

  void runTasks(size_t work, size_t count, const ThreadPool::Task& task);
  template <class Step>
  void forEachTotal(const Batch& batch, Step step);
  template <class Step>
  void forEachColumnGroup(const Wave& wave, Projection Expert::*projection, Step step);

  const Placement placement_;
  Arena arena_;
  std::deque<Expert> experts_;
  std::unique_ptr<ThreadPool> pool_;

  // The scratch buffers, which grow to the largest wave so far.
  Pages inputs_;      // The tokens, converted for their kernels.
  Pages neurons_;     // The activation's outputs, which are the inputs of down.
  Pages workspaces_;  // For each thread, the token that it converts, or the sums of the column group that it is on.
  Pages results_;     // The outputs of weighted rows, before they are weighted.
  Pages totals_;      // Each token's weighted sum.
};

}  // namespace llmkit
