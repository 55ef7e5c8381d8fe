#pragma once

#include <vector>

#include "expert.h"

namespace llmkit {

// The work of one pass. It points into the caller's inputs and outputs.
struct Batch {
  // One token through one expert.
  struct Row {
    const Expert* expert;
    const char* input;
    DType dtype;
    // Null where the result is weighted and added to the floats at `totalAt`.
    char* output;
    size_t totalAt;
    float weight;
  };

  // A token's weighted sum, which is kept in fp32 until the pass ends.
  struct Total {
    char* output;
    DType dtype;
    size_t at, hidden;
  };

  std::vector<Row> rows;
  std::vector<Total> totals;

  size_t totalFloats() const { return totals.empty() ? 0 : totals.back().at + totals.back().hidden; }

  void add(const Expert& expert, const char* input, char* output, DType dtype) {
    rows.push_back({&expert, input, dtype, output, 0, 1});
  }

  void startTotal(char* output, DType dtype, size_t hidden) { totals.push_back({output, dtype, totalFloats(), hidden}); }

  // Adds to the total that was started last.
  void addWeighted(const Expert& expert, const char* input, float weight) {
    rows.push_back({&expert, input, totals.back().dtype, nullptr, totals.back().at, weight});
  }
};

}  // namespace llmkit
