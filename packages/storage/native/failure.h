#pragma once

#include <stdexcept>
#include <string>

namespace llmkit {

// A call that the system refused. `what()` names the call, and the TypeScript side explains it.
struct Failure : std::runtime_error {
  Failure(const std::string& call, int number) : std::runtime_error(call), number(number) {}
  int number;
};

}  // namespace llmkit
