// Plans a pass on the host. A launch for each expert would take longer than the products of a few tokens, so experts
// with similar numbers of tokens share a batched product, in which each is padded to the same number of rows.
#pragma once

#include <deque>
#include <vector>

#include "../job.h"
#include "expert.h"

namespace llmkit::cuda {

// The jobs, or parts of them, that are on the GPU at one time.
using Wave = std::vector<Job>;

struct ExpertBatch {
  std::vector<const Expert*> experts;
  // The most tokens that one of them has.
  size_t rowsPerExpert;
  // The rows from one expert's first to the next one's.
  size_t stride;

  const ExpertShape& shape() const { return experts.front()->shape; }
  size_t paddedRows() const { return experts.size() * stride; }
};

// Where a slot is computed.
struct SlotPlace {
  // Null for a skipped slot.
  const Expert* expert;
  uint32_t batch;
  // Its row in the matrices of that batch.
  uint32_t position;
};

struct WavePlan {
  std::vector<ExpertBatch> batches;
  // One for each slot of each job, in order.
  std::vector<SlotPlace> places;
};

// Splits the jobs between tokens, so that a wave's scratch memory is about `waveBytes` at most, before padding.
// Throws if a slot names an expert that does not exist or has another hidden size.
std::vector<Wave> splitIntoWaves(const std::vector<Job>& jobs, const std::deque<Expert>& experts, size_t waveBytes);

WavePlan planWave(const Wave& wave, const std::deque<Expert>& experts);

}  // namespace llmkit::cuda
