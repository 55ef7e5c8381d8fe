#include "neon.h"

#include "widening.h"

namespace llmkit {
namespace {

struct NeonFloats : Neon {
  static constexpr const char* kName = "neon";
  static constexpr size_t kRows = 5;
  static constexpr size_t kVectors = 4;
  static constexpr bool kFetchesPanelForOneRow = true;
};

}  // namespace

const FloatKernel* neonKernel(FloatType type) { return wideningKernel<NeonFloats>(type); }

}  // namespace llmkit
