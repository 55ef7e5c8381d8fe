// A pass sorts its rows by expert, so that an expert's rows share one read of its weights. It cuts them into row
// groups, and collects those into waves. Each wave goes through four phases, and all threads share each phase:
//   1. gatherInputs converts the tokens to the layout and the dtype that their kernels read.
//   2. computeNeurons multiplies them by gate and up, and applies the activation.
//   3. computeOutputs multiplies the neurons by down.
//   4. addResultsToTotals adds the weighted rows to their tokens' sums.
#include "engine.h"

#include <algorithm>
#include <utility>

namespace llmkit {
namespace {

// This many rows keep a block of activations in L2, and are already bound by compute and not by memory.
constexpr size_t kMaxGroupRows = 256;
// The size of a wave bounds the scratch memory, and how long a cancelled pass goes on.
constexpr size_t kMaxWaveRows = 256;
// Under this many multiply-adds, waking other threads costs more than it saves.
constexpr size_t kMinParallelWork = 1 << 18;
// Reading a weight from memory takes about as long as multiplying this many rows by it.
constexpr size_t kReadCostInRows = 4;
// A task takes at most a quarter of a thread's share of the work that is left.
constexpr size_t kTasksPerShare = 4;
// The columns that one task of addResultsToTotals takes.
constexpr size_t kColumnsPerAddTask = 256;
// Each thread's workspace starts on a 4 KiB page of their own.
constexpr size_t kFloatsPerPage = 1024;

float* floatsOf(const Pages& pages) { return reinterpret_cast<float*>(pages.data()); }

// Stores a token as a row of the projection's activations. `spare` has room for the token in another order.
void writeToken(const Projection& projection, PackedMatrix::Activations to, size_t row, const float* token, float* spare) {
  const PackedMatrix& matrix = *projection.matrix;
  const std::vector<int32_t>& order = projection.inputOrder;
  if (order.empty()) return matrix.write(to, row, 0, token, matrix.paddedDepth());
  for (size_t position = 0; position < matrix.paddedDepth(); position++) {
    spare[position] = position < order.size() ? token[order[position]] : 0;
  }
  matrix.write(to, row, 0, spare, matrix.paddedDepth());
}

// sums[row][0..groupWidth) = the projection's outputs in one column group
void project(const Projection& projection, size_t columnGroup, PackedMatrix::Activations inputs, float* sums) {
  projection.matrix->multiply(columnGroup, inputs, sums);
  if (projection.bias.empty()) return;
  const size_t width = projection.matrix->groupWidth();
  const size_t firstColumn = columnGroup * width;
  const size_t count = std::min(width, projection.outputs - firstColumn);
  for (size_t row = 0; row < inputs.rows; row++) {
    for (size_t column = 0; column < count; column++) {
      sums[row * width + column] += projection.bias[firstColumn + column];
    }
  }
}

// The floats that a token takes in a workspace. A kernel pads its depth by one at most.
size_t tokenFloats(const Expert& expert) { return expert.hidden() + 1; }

}  // namespace

Engine::Engine(size_t threads, Placement placement) : placement_(std::move(placement)), arena_(placement_) {
  // The pool's threads inherit this thread's CPUs.
  const CpuPin pin(placement_);
  pool_ = std::make_unique<ThreadPool>(threads);
}

Expert& Engine::addExpert(const Activation& activation, std::unique_ptr<Projection> gate, Projection up,
                          Projection down) {
  auto expert = Expert(experts_.size(), activation, std::move(gate), std::move(up), std::move(down));
  expert.allocate(pool_->size(), arena_);
  return experts_.emplace_back(std::move(expert));
}

void Engine::forward(Batch& batch, const std::atomic<bool>& cancelled) {
  const CpuPin pin(placement_);
  // Totals are added up in this order too, so a token's result does not depend on its batch.
  const auto byExpert = [](const Batch::Row& a, const Batch::Row& b) { return a.expert->number < b.expert->number; };
  std::stable_sort(batch.rows.begin(), batch.rows.end(), byExpert);

  totals_.reserve(batch.totalFloats() * sizeof(float));
  forEachTotal(batch, [](const Batch::Total& total, float* sums) { std::fill_n(sums, total.hidden, 0.0f); });

  Wave wave;
  auto row = batch.rows.begin();
  while (row != batch.rows.end()) {
    // The expert's remaining rows are split evenly over as few groups as hold them.
    const size_t rowsLeft = std::upper_bound(row, batch.rows.end(), *row, byExpert) - row;
    const size_t groupsLeft = divideUp(rowsLeft, kMaxGroupRows);
    const size_t count = divideUp(rowsLeft, groupsLeft);
    if (wave.rows + count > kMaxWaveRows) {
      runWave(wave);
      wave = {};
    }
    if (cancelled) return;
    wave.add(&*row, count);
    row += count;
  }
  runWave(wave);

  forEachTotal(batch, [](const Batch::Total& total, float* sums) {
    convert(sums, DType::fp32, total.output, total.dtype, total.hidden);
  });
}

void Engine::Wave::add(const Batch::Row* first, size_t count) {
  const Expert& expert = *first->expert;
  const size_t upInputsOffset = inputBytes;
  inputBytes += expert.up.matrix->activationBytes(count);
  const size_t gateInputsOffset = expert.hasGateInputs ? inputBytes : upInputsOffset;
  if (expert.hasGateInputs) inputBytes += expert.gate->matrix->activationBytes(count);
  groups.push_back({&expert, first, count, gateInputsOffset, upInputsOffset, neuronBytes, resultFloats});

  rows += count;
  work += count * expert.hidden() * expert.intermediate();
  maxHidden = std::max(maxHidden, expert.hidden());
  neuronBytes += expert.down.matrix->activationBytes(count);
  if (std::any_of(first, first + count, [](const Batch::Row& row) { return row.isWeighted(); })) {
    resultFloats += count * expert.hidden();
  }
  const size_t sumsPerRow = std::max(2 * expert.up.matrix->groupWidth(), expert.down.matrix->groupWidth());
  const size_t floats = std::max(count * sumsPerRow, 2 * tokenFloats(expert));
  workspaceFloats = std::max(workspaceFloats, roundUp(floats, kFloatsPerPage));
}

void Engine::runWave(const Wave& wave) {
  if (wave.rows == 0) return;
  inputs_.reserve(wave.inputBytes);
  neurons_.reserve(wave.neuronBytes);
  results_.reserve(wave.resultFloats * sizeof(float));
  workspaces_.reserve(pool_->size() * wave.workspaceFloats * sizeof(float));

  gatherInputs(wave);
  computeNeurons(wave);
  computeOutputs(wave);
  if (wave.resultFloats > 0) addResultsToTotals(wave);
}

void Engine::gatherInputs(const Wave& wave) {
  runTasks(wave.work, wave.rows, [&](size_t index, size_t thread) {
    // A wave's rows lie next to each other in the batch.
    const Batch::Row* row = wave.groups[0].rows + index;
    const auto endsBeforeRow = [&](const RowGroup& group) { return group.rows + group.count <= row; };
    const RowGroup& group = *std::partition_point(wave.groups.begin(), wave.groups.end(), endsBeforeRow);
    const size_t rowInGroup = row - group.rows;
    const Expert& expert = *group.expert;
    float* const token = workspaceOf(wave, thread);
    float* const spare = token + tokenFloats(expert);
    convert(row->input, row->dtype, token, DType::fp32, expert.hidden());
    token[expert.hidden()] = 0;
    writeToken(expert.up, upInputsOf(group), rowInGroup, token, spare);
    if (expert.hasGateInputs) writeToken(*expert.gate, gateInputsOf(group), rowInGroup, token, spare);
  });
}

void Engine::computeNeurons(const Wave& wave) {
  forEachColumnGroup(wave, &Expert::up, [&](const RowGroup& group, size_t columnGroup, float* sums) {
    const Expert& expert = *group.expert;
    const PackedMatrix& down = *expert.down.matrix;
    const size_t width = expert.up.matrix->groupWidth();
    const size_t firstNeuron = columnGroup * width;
    const size_t count = std::min(width, down.paddedDepth() - firstNeuron);
    float* const neurons = sums;
    float* const upSums = sums + group.count * width;
    if (expert.gate) project(*expert.gate, columnGroup, gateInputsOf(group), neurons);
    project(expert.up, columnGroup, upInputsOf(group), upSums);
    down.activate()(expert.activation, neurons, upSums, group.count * width);
    for (size_t row = 0; row < group.count; row++) {
      down.write(neuronsOf(group), row, firstNeuron, neurons + row * width, count);
    }
  });
}

void Engine::computeOutputs(const Wave& wave) {
  forEachColumnGroup(wave, &Expert::down, [&](const RowGroup& group, size_t columnGroup, float* sums) {
    const Expert& expert = *group.expert;
    const size_t width = expert.down.matrix->groupWidth();
    const size_t firstColumn = columnGroup * width;
    const size_t count = std::min(width, expert.hidden() - firstColumn);
    project(expert.down, columnGroup, neuronsOf(group), sums);
    for (size_t index = 0; index < group.count; index++) {
      const Batch::Row& row = group.rows[index];
      const float* rowSums = sums + index * width;
      if (row.isWeighted()) {
        std::copy_n(rowSums, count, resultOf(group, index) + firstColumn);
      } else {
        convert(rowSums, DType::fp32, row.output + firstColumn * bytesPerElement(row.dtype), row.dtype, count);
      }
    }
  });
}

// The tasks split the columns and not the rows, since two rows may belong to one token.
void Engine::addResultsToTotals(const Wave& wave) {
  runTasks(wave.resultFloats, divideUp(wave.maxHidden, kColumnsPerAddTask), [&](size_t task, size_t) {
    const size_t firstColumn = task * kColumnsPerAddTask;
    for (const RowGroup& group : wave.groups) {
      const size_t endColumn = std::min(group.expert->hidden(), firstColumn + kColumnsPerAddTask);
      for (size_t index = 0; index < group.count; index++) {
        const Batch::Row& row = group.rows[index];
        if (!row.isWeighted()) continue;
        const float weight = row.weight;
        const float* result = resultOf(group, index);
        float* total = floatsOf(totals_) + row.totalOffset;
        for (size_t column = firstColumn; column < endColumn; column++) {
          total[column] += weight * result[column];
        }
      }
    }
  });
}

float* Engine::workspaceOf(const Wave& wave, size_t thread) const {
  return floatsOf(workspaces_) + thread * wave.workspaceFloats;
}

float* Engine::resultOf(const RowGroup& group, size_t row) const {
  return floatsOf(results_) + group.resultsOffset + row * group.expert->hidden();
}

// Runs the tasks on the pool, or on this thread alone if `work` is small.
void Engine::runTasks(size_t work, size_t count, const ThreadPool::Task& task) {
  if (work >= kMinParallelWork) return pool_->run(count, task);
  for (size_t index = 0; index < count; index++) {
    task(index, 0);
  }
}

template <class Step>
void Engine::forEachTotal(const Batch& batch, Step step) {
  runTasks(batch.totalFloats(), batch.totals.size(), [&](size_t index, size_t) {
    const Batch::Total& total = batch.totals[index];
    step(total, floatsOf(totals_) + total.offset);
  });
}

// Calls `step` for each row group and each column group of its `projection`, with guided scheduling. Early tasks are
// long, so that a thread reads memory in one stream. Late ones are short, so that all threads end together.
template <class Step>
void Engine::forEachColumnGroup(const Wave& wave, Projection Expert::*projection, Step step) {
  // One task: the column groups from `first` up to `end`.
  struct Span {
    const RowGroup* group;
    size_t first;
    size_t end;
  };
  const auto columnGroupsOf = [&](const RowGroup& group) { return (group.expert->*projection).groupCount(); };
  const auto columnGroupCostOf = [&](const RowGroup& group) {
    const PackedMatrix& matrix = *(group.expert->*projection).matrix;
    return (group.count + kReadCostInRows) * matrix.groupWidth() * matrix.depth();
  };

  size_t costLeft = 0;
  for (const RowGroup& group : wave.groups) {
    costLeft += columnGroupCostOf(group) * columnGroupsOf(group);
  }

  std::vector<Span> spans;
  for (const RowGroup& group : wave.groups) {
    const size_t cost = columnGroupCostOf(group);
    const size_t end = columnGroupsOf(group);
    size_t first = 0;
    while (first < end) {
      const size_t maxTaskCost = costLeft / (pool_->size() * kTasksPerShare);
      const size_t count = std::clamp<size_t>(maxTaskCost / cost, 1, end - first);
      spans.push_back({&group, first, first + count});
      costLeft -= count * cost;
      first += count;
    }
  }

  runTasks(wave.work, spans.size(), [&](size_t index, size_t thread) {
    const Span& span = spans[index];
    float* sums = workspaceOf(wave, thread);
    for (size_t columnGroup = span.first; columnGroup < span.end; columnGroup++) {
      step(*span.group, columnGroup, sums);
    }
  });
}

}  // namespace llmkit
