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
    // Null where the result is multiplied by `weight` and added to its token's total.
    char* output;
    size_t totalOffset;
    float weight;

    bool isWeighted() const { return output == nullptr; }
  };

  // A token's weighted sum, which is kept in fp32 until the pass ends.
  struct Total {
    char* output;
    DType dtype;
    // Where its floats start among those of all totals.
    size_t offset;
    size_t hidden;
  };

  std::vector<Row> rows;
  std::vector<Total> totals;

  size_t totalFloats() const { return totals.empty() ? 0 : totals.back().offset + totals.back().hidden; }

  // Adds a row whose result goes straight to `output`.
  void add(const Expert& expert, const char* input, char* output, DType dtype) {
    rows.push_back({&expert, input, dtype, output, /* totalOffset */ 0, /* weight */ 1});
  }

  void startTotal(char* output, DType dtype, size_t hidden) {
    totals.push_back({output, dtype, totalFloats(), hidden});
  }

  // Adds a row to the total that was started last.
  void addWeighted(const Expert& expert, const char* input, float weight) {
    const Total& total = totals.back();
    rows.push_back({&expert, input, total.dtype, /* output */ nullptr, total.offset, weight});
  }
};

}  // namespace llmkit
