// This kernel uses no intrinsics: the compiler maps its vectors to whatever the architecture's baseline has.
#include "widening.h"

namespace llmkit {
namespace {

struct Portable {
  static constexpr const char* kName = "portable";
  typedef float Vec __attribute__((vector_size(16)));
  typedef uint32_t Words __attribute__((vector_size(16)));
  typedef uint16_t Halves __attribute__((vector_size(8)));
  static constexpr size_t kRows = 5;
  static constexpr size_t kVectors = 2;
  static constexpr bool kFetchesPanelForOneRow = true;

  static Vec loadBf16(const char* weights) {
    return (Vec)(__builtin_convertvector(loadAs<Halves>(weights), Words) << 16);
  }

  static Vec loadFp16(const char* weights) {
    const Halves halves = loadAs<Halves>(weights);
    return Vec{fromFp16(halves[0]), fromFp16(halves[1]), fromFp16(halves[2]), fromFp16(halves[3])};
  }
};

}  // namespace

const Kernel* portableKernel(WeightFormat format) { return wideningKernel<Portable>(format); }

}  // namespace llmkit
