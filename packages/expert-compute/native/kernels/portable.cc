// No intrinsics: the compiler maps these vectors to whatever the architecture's baseline has.
#include "tile.h"

namespace llmkit {
namespace {

struct Portable {
  typedef float Vec __attribute__((vector_size(16)));
  typedef uint32_t Words __attribute__((vector_size(16)));
  typedef uint16_t Halves __attribute__((vector_size(8)));
  static constexpr size_t kRows = 5;
  static constexpr size_t kVectors = 2;
  static constexpr bool kFetchesPanelForOneRow = true;

  static Vec loadBf16(const char* p) { return (Vec)(__builtin_convertvector(loadAs<Halves>(p), Words) << 16); }
  static Vec loadFp16(const char* p) {
    const Halves halves = loadAs<Halves>(p);
    return Vec{fromFp16(halves[0]), fromFp16(halves[1]), fromFp16(halves[2]), fromFp16(halves[3])};
  }
};

}  // namespace

const Kernel kPortable[3] = LLMKIT_WIDENING_KERNELS(Portable, "portable");

}  // namespace llmkit
