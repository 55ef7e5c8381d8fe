// VDPBF16PS multiplies two pairs in each lane, which doubles the rate. It needs activations rounded to bf16.
#include <immintrin.h>

#include "tile.h"

namespace llmkit {
namespace {

struct Avx512Bf16 {
  static constexpr const char* kName = "avx512-bf16";
  typedef float Vec __attribute__((vector_size(64)));
  static constexpr size_t kRows = 8;
  static constexpr size_t kVectors = 3;
  static constexpr bool kFetchesPanelForOneRow = true;
  static constexpr bool kHasScales = false;
  static constexpr FloatType kWeightType = FloatType::bf16;
  static constexpr DType kActivationType = DType::bf16;

  static Vec load(const char* weights) { return loadAs<Vec>(weights); }
  static Vec broadcast(const char* pair) { return (Vec)_mm512_set1_epi32(loadAs<int32_t>(pair)); }
  static Vec multiplyAdd(Vec sum, Vec a, Vec b) { return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b); }
};

}  // namespace

const FloatKernel* avx512Bf16Kernel(FloatType type) {
  switch (type) {
    case FloatType::bf16:
      return &kKernelOf<Avx512Bf16>;
    case FloatType::fp32:
    case FloatType::fp16:
    case FloatType::e4m3:
      return nullptr;
  }
  unknownEnumerator();
}

}  // namespace llmkit
