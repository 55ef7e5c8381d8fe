#include "plan.h"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

#include "../numbers.h"
#include "kernel_arguments.h"

namespace llmkit::cuda {
namespace {

// A product of up to this many rows takes as long as reading its weights does, so padding to it costs nothing.
constexpr size_t kFreeRows = 32;
// Above that, an expert is padded to at most this many times its tokens.
constexpr size_t kMaxPadding = 2;
// A batched product needs each matrix to start on 16 bytes, which this many rows of any width keep.
constexpr size_t kRowAlignment = 8;

// The scratch memory that one of the job's tokens takes at most.
size_t bytesPerToken(const Job& job, const std::deque<Expert>& experts) {
  size_t expertBytes = 0;
  for (size_t slot = 0; slot < job.slotCount(); slot++) {
    if (job.slots[slot] < 0) continue;
    const size_t number = job.slots[slot];
    if (number >= experts.size() || experts[number].shape.hidden != job.hidden) {
      throw std::invalid_argument("no such expert");
    }
    const ExpertShape& shape = experts[number].shape;
    expertBytes = std::max(expertBytes, shape.tokenBytes() + shape.sumBytes() + shape.neuronBytes() + shape.resultBytes());
  }
  const size_t transferBytes = (job.inputBytes() + job.outputBytes()) / job.tokens;
  return transferBytes + job.topK * (expertBytes + sizeof(Row) + sizeof(Term));
}

// An expert that has tokens in the wave.
struct UsedExpert {
  size_t tokens = 0;
  // Where its next token goes.
  SlotPlace next{};
};

using UsedExperts = std::unordered_map<int32_t, UsedExpert>;

UsedExperts countTokens(const Wave& wave, const std::deque<Expert>& experts) {
  UsedExperts used;
  for (const Job& job : wave) {
    for (size_t slot = 0; slot < job.slotCount(); slot++) {
      const int32_t number = job.slots[slot];
      if (number < 0) continue;
      UsedExpert& expert = used[number];
      expert.tokens++;
      expert.next.expert = &experts[number];
    }
  }
  return used;
}

// Experts of one shape come together, and among them those with the most tokens come first.
std::vector<UsedExpert*> inBatchOrder(UsedExperts& used) {
  std::vector<UsedExpert*> sorted;
  for (auto& entry : used) sorted.push_back(&entry.second);
  std::sort(sorted.begin(), sorted.end(), [](const UsedExpert* a, const UsedExpert* b) {
    return std::make_pair(a->next.expert->shape.key(), a->tokens) > std::make_pair(b->next.expert->shape.key(), b->tokens);
  });
  return sorted;
}

bool canJoin(const ExpertBatch& batch, const UsedExpert& expert) {
  const bool isPaddingCheap = batch.rowsPerExpert <= std::max(kFreeRows, kMaxPadding * expert.tokens);
  return isPaddingCheap && batch.shape().key() == expert.next.expert->shape.key();
}

}  // namespace

std::vector<Wave> splitIntoWaves(const std::vector<Job>& jobs, const std::deque<Expert>& experts, size_t waveBytes) {
  std::vector<Wave> waves;
  size_t roomBytes = 0;
  for (const Job& job : jobs) {
    const size_t tokenBytes = bytesPerToken(job, experts);
    for (size_t first = 0; first < job.tokens;) {
      if (roomBytes < tokenBytes) {
        waves.emplace_back();
        roomBytes = std::max(waveBytes, tokenBytes);
      }
      const size_t count = std::min(job.tokens - first, roomBytes / tokenBytes);
      waves.back().push_back(job.slice(first, count));
      roomBytes -= count * tokenBytes;
      first += count;
    }
  }
  return waves;
}

WavePlan planWave(const Wave& wave, const std::deque<Expert>& experts) {
  WavePlan plan;
  UsedExperts used = countTokens(wave, experts);
  for (UsedExpert* expert : inBatchOrder(used)) {
    if (plan.batches.empty() || !canJoin(plan.batches.back(), *expert)) {
      plan.batches.push_back({{}, expert->tokens, roundUp(expert->tokens, kRowAlignment)});
    }
    ExpertBatch& batch = plan.batches.back();
    expert->next.batch = static_cast<uint32_t>(plan.batches.size() - 1);
    expert->next.position = static_cast<uint32_t>(batch.paddedRows());
    batch.experts.push_back(expert->next.expert);
  }

  for (const Job& job : wave) {
    for (size_t slot = 0; slot < job.slotCount(); slot++) {
      if (job.slots[slot] < 0) {
        plan.places.push_back({});
        continue;
      }
      SlotPlace& next = used[job.slots[slot]].next;
      plan.places.push_back(next);
      next.position++;
    }
  }
  return plan;
}

}  // namespace llmkit::cuda
