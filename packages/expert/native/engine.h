// down(silu(gate(x)) * up(x)), with no knowledge of Node.
#pragma once

#include <vector>

#include "packed_matrix.h"
#include "thread_pool.h"

namespace llmkit {

enum class Matrix { gate, up, down };

struct Expert {
  Expert(const Kernel& kernel, size_t hidden, size_t intermediate, size_t threads);

  // Takes one row of a matrix in PyTorch's [out, in] order, in the kernel's weight type.
  void setRow(Matrix matrix, size_t row, const char* weights);

  const Kernel& kernel;
  const size_t hidden, intermediate;
  // Each group holds some neurons' gate columns, then the same neurons' up columns, so one task activates them.
  PackedMatrix gateAndUp;
  PackedMatrix down;
};

// One hidden state, and where its result goes in the same dtype.
struct Token {
  const char* input;
  char* output;
  DType dtype;
};

class Engine {
 public:
  explicit Engine(size_t threads) : pool_(threads) {}

  size_t threads() const { return pool_.size(); }

  // One call at a time.
  void forward(const Expert& expert, const Token* tokens, size_t count);

 private:
  void forwardChunk(const Expert& expert, const Token* tokens, size_t rows);

  ThreadPool pool_;
  Pages inputs_, neurons_, sums_;
};

}  // namespace llmkit
