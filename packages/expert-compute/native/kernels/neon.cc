#include <arm_neon.h>

#include "tile.h"

namespace llmkit {
namespace {

struct Neon {
  typedef float Vec __attribute__((vector_size(16)));
  static constexpr size_t kRows = 5;
  static constexpr size_t kVectors = 4;
  static constexpr bool kFetchesPanelForOneRow = true;

  static Vec loadBf16(const char* p) { return (Vec)vshll_n_u16(loadAs<uint16x4_t>(p), 16); }
  static Vec loadFp16(const char* p) { return (Vec)vcvt_f32_f16(vreinterpret_f16_u16(loadAs<uint16x4_t>(p))); }
};

}  // namespace

const Kernel kNeon[3] = LLMKIT_WIDENING_KERNELS(Neon, "neon");

}  // namespace llmkit
