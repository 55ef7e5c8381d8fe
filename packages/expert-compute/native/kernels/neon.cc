#include <arm_neon.h>

#include "widening.h"

namespace llmkit {
namespace {

struct Neon {
  static constexpr const char* kName = "neon";
  typedef float Vec __attribute__((vector_size(16)));
  static constexpr size_t kRows = 5;
  static constexpr size_t kVectors = 4;
  static constexpr bool kFetchesPanelForOneRow = true;

  static Vec loadBf16(const char* weights) {
    return (Vec)vshll_n_u16(loadAs<uint16x4_t>(weights), 16);
  }

  static Vec loadFp16(const char* weights) {
    return (Vec)vcvt_f32_f16(vreinterpret_f16_u16(loadAs<uint16x4_t>(weights)));
  }
};

}  // namespace

const Kernel* neonKernel(WeightFormat format) { return wideningKernel<Neon>(format); }

}  // namespace llmkit
