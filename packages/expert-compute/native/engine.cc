#include "engine.h"

#include <algorithm>
#include <utility>

namespace llmkit {
namespace {

// Keeps a block of activations in L2. Such a group is already compute-bound.
constexpr size_t kGroupRows = 256;
// Bounds the scratch memory, and how long a cancelled pass goes on.
constexpr size_t kWaveRows = 256;
// Under this many multiply-adds, waking other threads costs more than it saves.
constexpr size_t kParallelWork = 1 << 18;
// Reading a weight from memory takes about as long as multiplying this many rows by it.
constexpr size_t kReadRows = 4;
// A task takes at most this part of a thread's share of what is left.
constexpr size_t kTasksPerShare = 4;
constexpr size_t kAddColumns = 256;

float* floatsOf(const Pages& pages) { return reinterpret_cast<float*>(pages.data()); }

}  // namespace

Engine::Engine(size_t threads, Placement placement) : placement_(std::move(placement)), arena_(placement_) {
  const Pinned pinned(placement_);
  pool_ = std::make_unique<ThreadPool>(threads);
}

Expert& Engine::addExpert(const Kernel& kernel, size_t hidden, size_t intermediate) {
  return experts_.emplace_back(experts_.size(), kernel, hidden, intermediate, pool_->size(), arena_);
}

void Engine::Wave::add(const Batch::Row* first, size_t count) {
  const Expert& expert = *first->expert;
  groups.push_back({&expert, first, count, inputBytes, neuronBytes, resultFloats});
  rows += count;
  work += count * expert.hidden * expert.intermediate;
  inputBytes += Activations::bytesFor(count, expert.hidden, expert.kernel.activationType);
  neuronBytes += Activations::bytesFor(count, expert.intermediate, expert.kernel.activationType);
  if (std::any_of(first, first + count, [](const Batch::Row& row) { return !row.output; })) {
    resultFloats += count * expert.hidden;
  }
  sumFloats = std::max(sumFloats, roundUp(count * std::max(expert.gateAndUp.groupWidth(), expert.down.groupWidth()), 1024));
  widest = std::max(widest, expert.hidden);
}

void Engine::forward(Batch& batch, const std::atomic<bool>& cancelled) {
  const Pinned pinned(placement_);
  // Totals are added up in this order too, so a token's result does not depend on its batch.
  const auto byExpert = [](const Batch::Row& a, const Batch::Row& b) { return a.expert->number < b.expert->number; };
  std::stable_sort(batch.rows.begin(), batch.rows.end(), byExpert);
  totals_.reserve(batch.totalFloats() * sizeof(float));
  const auto eachTotal = [&](auto step) {
    each(batch.totalFloats(), batch.totals.size(), [&](size_t index, size_t) {
      step(batch.totals[index], floatsOf(totals_) + batch.totals[index].at);
    });
  };
  eachTotal([](const Batch::Total& total, float* sums) { std::fill_n(sums, total.hidden, 0.0f); });

  Wave wave;
  for (auto row = batch.rows.begin(); row != batch.rows.end();) {
    const size_t left = std::upper_bound(row, batch.rows.end(), *row, byExpert) - row;
    const size_t count = divideUp(left, divideUp(left, kGroupRows));
    if (wave.rows + count > kWaveRows) run(std::exchange(wave, {}));
    if (cancelled) return;
    wave.add(&*row, count);
    row += count;
  }
  run(wave);
  eachTotal([](const Batch::Total& total, float* sums) { convert(sums, DType::fp32, total.output, total.dtype, total.hidden); });
}

void Engine::run(const Wave& wave) {
  if (wave.rows == 0) return;
  inputs_.reserve(wave.inputBytes);
  neurons_.reserve(wave.neuronBytes);
  results_.reserve(wave.resultFloats * sizeof(float));
  sums_.reserve(pool_->size() * wave.sumFloats * sizeof(float));
  const auto inputsOf = [&](const Group& group) {
    return Activations{inputs_.data() + group.inputsAt, group.count, group.expert->kernel.activationType};
  };
  const auto neuronsOf = [&](const Group& group) {
    return Activations{neurons_.data() + group.neuronsAt, group.count, group.expert->kernel.activationType};
  };

  each(wave.work, wave.rows, [&](size_t index, size_t) {
    const Batch::Row* row = wave.groups[0].rows + index;
    const auto before = [&](const Group& group) { return group.rows + group.count <= row; };
    const Group& group = *std::partition_point(wave.groups.begin(), wave.groups.end(), before);
    const size_t hidden = group.expert->hidden;
    const float zero = 0;
    inputsOf(group).write(row - group.rows, 0, row->input, row->dtype, hidden);
    inputsOf(group).write(row - group.rows, hidden, &zero, DType::fp32, hidden % 2);
  });

  eachColumnGroup(wave, &Expert::gateAndUp, [&](const Group& group, size_t columns, float* sums) {
    const Expert& expert = *group.expert;
    const size_t half = expert.gateAndUp.groupWidth() / 2;
    const size_t count = std::min(half, roundUp(expert.intermediate, 2) - columns * half);
    expert.gateAndUp.multiply(columns, inputsOf(group), sums);
    for (size_t row = 0; row < group.count; row++, sums += 2 * half) {
      expert.kernel.activate(sums, sums + half, count);
      neuronsOf(group).write(row, columns * half, sums, DType::fp32, count);
    }
  });

  eachColumnGroup(wave, &Expert::down, [&](const Group& group, size_t columns, float* sums) {
    const Expert& expert = *group.expert;
    const size_t width = expert.down.groupWidth(), first = columns * width, count = std::min(width, expert.hidden - first);
    expert.down.multiply(columns, neuronsOf(group), sums);
    for (size_t at = 0; at < group.count; at++, sums += width) {
      const Batch::Row& row = group.rows[at];
      if (row.output) convert(sums, DType::fp32, row.output + first * widthOf(row.dtype), row.dtype, count);
      else std::copy_n(sums, count, floatsOf(results_) + group.resultsAt + at * expert.hidden + first);
    }
  });

  if (wave.resultFloats > 0) addResults(wave);
}

// Split by columns, since two rows may belong to one token.
void Engine::addResults(const Wave& wave) {
  each(wave.resultFloats, divideUp(wave.widest, kAddColumns), [&](size_t part, size_t) {
    for (const Group& group : wave.groups) {
      const size_t hidden = group.expert->hidden, end = std::min(hidden, (part + 1) * kAddColumns);
      for (size_t at = 0; at < group.count; at++) {
        if (group.rows[at].output) continue;
        const float weight = group.rows[at].weight;
        const float* result = floatsOf(results_) + group.resultsAt + at * hidden;
        float* total = floatsOf(totals_) + group.rows[at].totalAt;
        for (size_t column = part * kAddColumns; column < end; column++) total[column] += weight * result[column];
      }
    }
  });
}

void Engine::each(size_t work, size_t count, const ThreadPool::Task& task) {
  if (work >= kParallelWork) return pool_->run(count, task);
  for (size_t index = 0; index < count; index++) task(index, 0);
}

// Early tasks are long, so that a thread reads memory in one stream. Late ones are short, so that all end together.
template <class Step>
void Engine::eachColumnGroup(const Wave& wave, PackedMatrix Expert::*matrix, Step step) {
  struct Span {
    const Group* group;
    size_t first, end;
  };
  const auto costOf = [&](const Group& group) { return (group.count + kReadRows) * (group.expert->*matrix).groupWeights(); };
  size_t left = 0;
  for (const Group& group : wave.groups) left += costOf(group) * (group.expert->*matrix).groups();
  std::vector<Span> spans;
  for (const Group& group : wave.groups) {
    for (size_t first = 0, end = (group.expert->*matrix).groups(); first < end; first = spans.back().end) {
      const size_t count = std::clamp<size_t>(left / (pool_->size() * kTasksPerShare) / costOf(group), 1, end - first);
      spans.push_back({&group, first, first + count});
      left -= count * costOf(group);
    }
  }
  each(wave.work, spans.size(), [&](size_t index, size_t thread) {
    const Span& span = spans[index];
    float* sums = floatsOf(sums_) + thread * wave.sumFloats;
    for (size_t columns = span.first; columns < span.end; columns++) step(*span.group, columns, sums);
  });
}

}  // namespace llmkit
