// Chooses kernels at run time, so that one build serves every CPU of its architecture.
#include "kernel.h"

#if defined(__x86_64__)
#include <cpuid.h>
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
#endif

}  // namespace

std::vector<const Kernel*> availableKernels(WeightFormat format) {
  std::vector<const Kernel*> kernels;
  const auto add = [&](const Kernel* kernel) {
    if (kernel) kernels.push_back(kernel);
  };
#if defined(__x86_64__)
  // The builtin also checks that the operating system saves the registers.
  const bool hasAvx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && hasF16c();
  const bool hasAvx512 = hasAvx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
  if (hasAvx512 && hasAvx512Bf16()) add(avx512Bf16Kernel(format));
  if (hasAvx512) add(avx512Kernel(format));
  if (hasAvx2) add(avx2Kernel(format));
#elif defined(__aarch64__)
  add(neonKernel(format));
#endif
  add(portableKernel(format));
  return kernels;
}

}  // namespace llmkit
