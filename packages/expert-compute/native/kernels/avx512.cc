#include "avx512.h"

#include "widening.h"

namespace llmkit {
namespace {

struct Avx512Floats : Avx512 {
  static constexpr const char* kName = "avx512";
  static constexpr size_t kRows = 8;
  static constexpr size_t kVectors = 3;
  static constexpr bool kFetchesPanelForOneRow = true;
};

}  // namespace

const FloatKernel* avx512Kernel(FloatType type) { return wideningKernel<Avx512Floats>(type); }

}  // namespace llmkit
