#include <vector>

#include "kernel.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace llmkit {

const Kernel* availableKernel(DType dtype, size_t index) {
  const int type = static_cast<int>(dtype);
  std::vector<const Kernel*> kernels;
#if defined(__x86_64__)
  // The builtin also checks that the operating system saves the registers; older compilers lack two names.
  unsigned a = 0, b = 0, c = 0, d = 0;
  const bool f16c = __get_cpuid(1, &a, &b, &c, &d) && (c >> 29 & 1);
  const bool bf16 = __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a >> 5 & 1);
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && f16c;
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
  if (avx512 && bf16 && dtype == DType::bf16) kernels.push_back(&kAvx512Bf16);
  if (avx512) kernels.push_back(&kAvx512[type]);
  if (avx2) kernels.push_back(&kAvx2[type]);
#elif defined(__aarch64__)
  kernels.push_back(&kNeon[type]);
#endif
  kernels.push_back(&kPortable[type]);
  return index < kernels.size() ? kernels[index] : nullptr;
}

}  // namespace llmkit
