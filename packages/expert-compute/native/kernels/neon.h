// What the two kernels for Arm share: loads that widen a value for each lane.
#pragma once

#include <arm_neon.h>

#include "../numbers.h"

namespace llmkit {
namespace {

struct Neon {
  typedef float Vec __attribute__((vector_size(16)));

  static Vec loadBf16(const char* weights) { return (Vec)vshll_n_u16(loadAs<uint16x4_t>(weights), 16); }

  static Vec loadFp16(const char* weights) { return widenFp16(loadAs<int16x4_t>(weights)); }

  static Vec loadE4m3(const char* weights) {
    return widenFp16(vand_s16(vshl_n_s16(loadFourBytes(weights), kE4m3ToFp16Shift), vdup_n_s16(kE4m3InFp16Mask)));
  }

  static Vec widenFp16(int16x4_t halves) { return (Vec)vcvt_f32_f16(vreinterpret_f16_s16(halves)); }

  static int16x4_t loadFourBytes(const char* bytes) {
    return vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(loadAs<int32_t>(bytes)))));
  }
};

}  // namespace
}  // namespace llmkit
