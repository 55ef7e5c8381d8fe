// Chooses kernels at run time, so that one build serves every CPU of its architecture.
#include "kernel.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace llmkit {
namespace {

#if defined(__x86_64__)
// Older compilers' __builtin_cpu_supports lacks the names of these two, so they are read from CPUID.
bool hasF16c() {
  constexpr unsigned kF16cBit = 1u << 29;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & kF16cBit);
}

bool hasAvx512Bf16() {
  constexpr unsigned kAvx512Bf16Bit = 1u << 5;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & kAvx512Bf16Bit);
}

// The builtin also checks that the operating system saves the registers.
bool hasAvx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && hasF16c(); }
bool hasAvx512() { return hasAvx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw"); }
#elif defined(__aarch64__) && defined(__linux__)
bool hasDotProduct() {
  // This is HWCAP_ASIMDDP, which older C libraries do not name.
  constexpr unsigned long kDotProductBit = 1ul << 20;
  return getauxval(AT_HWCAP) & kDotProductBit;
}
#elif defined(__aarch64__)
// The other system is macOS, and every Mac with an Arm CPU has the instructions.
bool hasDotProduct() { return true; }
#endif

template <class Kernel>
void add(std::vector<const Kernel*>& kernels, const Kernel* kernel) {
  if (kernel) kernels.push_back(kernel);
}

}  // namespace

std::vector<const FloatKernel*> availableKernels(FloatType type) {
  std::vector<const FloatKernel*> kernels;
#if defined(__x86_64__)
  if (hasAvx512() && hasAvx512Bf16()) add(kernels, avx512Bf16Kernel(type));
  if (hasAvx512()) add(kernels, avx512Kernel(type));
  if (hasAvx2()) add(kernels, avx2Kernel(type));
#elif defined(__aarch64__)
  add(kernels, neonKernel(type));
#endif
  add(kernels, portableKernel(type));
  return kernels;
}

std::vector<const IntegerKernel*> availableKernels(CodeType type, size_t runLength) {
  std::vector<const IntegerKernel*> kernels;
#if defined(__x86_64__)
  if (hasAvx512() && __builtin_cpu_supports("avx512vnni")) add(kernels, avx512VnniKernel(type, runLength));
  if (hasAvx2()) add(kernels, avx2Kernel(type, runLength));
#elif defined(__aarch64__)
  if (hasDotProduct()) add(kernels, neonDotKernel(type, runLength));
#endif
  add(kernels, portableKernel(type, runLength));
  return kernels;
}

}  // namespace llmkit
