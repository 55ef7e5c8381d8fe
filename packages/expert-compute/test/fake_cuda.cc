// For tests only: CUDA's driver, cuBLAS and NVRTC in one library, on the CPU. It runs the real kernels.cu one thread
// after another. The FAKE_CUDA_ variables below describe the machine.
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "../native/cuda/libraries.h"
#include "../native/numbers.h"

#define __device__ static
#define __global__
using std::isinf;

struct Dimensions {
  unsigned x;
  unsigned y;
};
static Dimensions blockIdx, threadIdx, blockDim, gridDim;

#include "../native/cuda/kernels.cu"

using namespace llmkit;
using namespace llmkit::cuda;

namespace {

enum Status { kSuccess = 0, kOutOfMemory = 2, kNoDevice = 100, kNoContext = 201, kLaunchFailed = 719 };
constexpr int kCublasInvalidValue = 7;

thread_local bool hasContext = false;
std::map<char*, size_t> allocations;
size_t usedBytes = 0;

size_t setting(const char* name, size_t fallback) {
  const char* value = std::getenv(name);
  return value ? std::stoull(value) : fallback;
}

size_t totalBytes() { return setting("FAKE_CUDA_BYTES", size_t{4} << 30); }

// Aborts on an access that a GPU might let pass.
void checkOnDevice(const void* address, size_t bytes) {
  char* start = static_cast<char*>(const_cast<void*>(address));
  auto next = allocations.upper_bound(start);
  if (next == allocations.begin()) std::abort();
  const auto [base, size] = *std::prev(next);
  if (start + bytes > base + size) std::abort();
}

template <class Arguments, void (*Kernel)(Arguments)>
void runThread(void* arguments) {
  Kernel(*static_cast<Arguments*>(arguments));
}

std::vector<float> widen(const void* values, BlasType type, size_t count) {
  const DType dtype = type == BlasType::fp32 ? DType::fp32 : type == BlasType::bf16 ? DType::bf16 : DType::fp16;
  checkOnDevice(values, count * bytesPerElement(dtype));
  std::vector<float> floats(count);
  for (size_t i = 0; i < count; i++) floats[i] = load(values, dtype, i);
  return floats;
}

template <class Value>
int answer(Value* into, Value value) {
  *into = value;
  return kSuccess;
}

}  // namespace

extern "C" {

int cuInit(unsigned) { return setting("FAKE_CUDA_GPUS", 1) > 0 ? kSuccess : kNoDevice; }
int cuDriverGetVersion(int* version) { return answer<int>(version, setting("FAKE_CUDA_VERSION", 13000)); }
int cuDeviceGetCount(int* count) { return answer<int>(count, setting("FAKE_CUDA_GPUS", 1)); }
int cuDeviceGet(int* device, int index) { return answer(device, index); }
int cuDevicePrimaryCtxRetain(void** context, int) { return answer<void*>(context, &allocations); }
int cuDevicePrimaryCtxRelease_v2(int) { return kSuccess; }
int cuCtxSetCurrent(void*) { return answer(&hasContext, true); }
int cuStreamCreate(void** stream, unsigned) { return answer<void*>(stream, &allocations); }
int cuStreamDestroy_v2(void*) { return kSuccess; }
int cuStreamSynchronize(void*) { return setting("FAKE_CUDA_FAULT", 0) ? kLaunchFailed : kSuccess; }
int cuModuleLoadData(void** module, const void*) { return answer<void*>(module, &allocations); }
int cuModuleUnload(void*) { return kSuccess; }

int cuGetErrorString(int status, const char** text) {
  if (status == kOutOfMemory) return answer(text, "out of memory");
  if (status == kNoDevice) return answer(text, "no CUDA-capable device is detected");
  return answer(text, status == kNoContext ? "invalid device context" : "unspecified launch failure");
}

int cuDeviceGetAttribute(int* value, Attribute attribute, int) {
  const int capability = setting("FAKE_CUDA_CAPABILITY", 90);
  if (attribute == Attribute::l2CacheBytes) return answer(value, 50 << 20);
  return answer(value, attribute == Attribute::capabilityMajor ? capability / 10 : capability % 10);
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
  *total = totalBytes();
  return hasContext ? answer(free, *total - usedBytes) : kNoContext;
}

// New memory holds NaNs in every dtype, so that a result that reads any of it fails its test.
int cuMemAlloc_v2(char** memory, size_t bytes) {
  constexpr size_t kAlignment = 256;
  if (!hasContext) return kNoContext;
  if (usedBytes + bytes > totalBytes()) return kOutOfMemory;
  *memory = static_cast<char*>(std::aligned_alloc(kAlignment, roundUp(bytes, kAlignment)));
  std::memset(*memory, 0xff, bytes);
  allocations[*memory] = bytes;
  usedBytes += bytes;
  return kSuccess;
}

int cuMemFree_v2(char* memory) {
  usedBytes -= allocations.at(memory);
  allocations.erase(memory);
  std::free(memory);
  return kSuccess;
}

int cuMemcpyHtoDAsync_v2(char* to, const void* from, size_t bytes, void*) {
  checkOnDevice(to, bytes);
  std::memcpy(to, from, bytes);
  return hasContext ? kSuccess : kNoContext;
}

int cuMemcpyDtoHAsync_v2(void* to, const char* from, size_t bytes, void*) {
  checkOnDevice(from, bytes);
  std::memcpy(to, from, bytes);
  return hasContext ? kSuccess : kNoContext;
}

using Thread = void (*)(void*);

int cuModuleGetFunction(Thread* kernel, void*, const char* name) {
  const std::map<std::string, Thread> kernels = {{"gather", runThread<GatherArguments, gather>},
                                                 {"activate", runThread<ActivateArguments, activate>},
                                                 {"combine", runThread<CombineArguments, combine>}};
  return answer(kernel, kernels.at(name));
}

int cuLaunchKernel(Thread kernel, unsigned blocksX, unsigned blocksY, unsigned, unsigned threads, unsigned, unsigned, unsigned,
                   void*, void** arguments, void**) {
  gridDim = {blocksX, blocksY};
  blockDim = {threads, 1};
  for (blockIdx.x = 0; blockIdx.x < blocksX; blockIdx.x++) {
    for (blockIdx.y = 0; blockIdx.y < blocksY; blockIdx.y++) {
      for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) kernel(arguments[0]);
    }
  }
  return hasContext ? kSuccess : kNoContext;
}

int cublasCreate_v2(void** handle) { return answer<void*>(handle, &allocations); }
int cublasDestroy_v2(void*) { return kSuccess; }
int cublasGetVersion_v2(void*, int* version) { return answer(version, 130102); }
int cublasSetStream_v2(void*, void*) { return kSuccess; }
const char* cublasGetStatusString(int) { return "an unsupported value or parameter was passed to the function"; }

// Only the one form that the backend uses is computed: C = transpose(A) B, with no gaps between columns.
int cublasGemmEx(void*, Operation onA, Operation onB, int m, int n, int k, const float* alpha, const void* a, BlasType aType,
                 int lda, const void* b, BlasType bType, int ldb, const float* beta, void* c, BlasType cType, int ldc) {
  const bool isPlain = onA == Operation::transposed && onB == Operation::asIs && *alpha == 1 && *beta == 0;
  const bool isPacked = lda == k && ldb == k && ldc == m;
  if (!isPlain || !isPacked || aType != bType || cType != BlasType::fp32) return kCublasInvalidValue;
  const std::vector<float> weights = widen(a, aType, size_t(m) * k);
  const std::vector<float> inputs = widen(b, bType, size_t(n) * k);
  checkOnDevice(c, sizeof(float) * m * n);
  for (size_t row = 0; row < size_t(n); row++) {
    for (size_t output = 0; output < size_t(m); output++) {
      float sum = 0;
      for (int i = 0; i < k; i++) sum += weights[output * k + i] * inputs[row * k + i];
      static_cast<float*>(c)[row * m + output] = sum;
    }
  }
  return kSuccess;
}

int cublasGemmBatchedEx(void* handle, Operation onA, Operation onB, int m, int n, int k, const float* alpha, char** a,
                        BlasType aType, int lda, char** b, BlasType bType, int ldb, const float* beta, char** c, BlasType cType,
                        int ldc, int count) {
  constexpr uintptr_t kAlignment = 16;
  for (char** table : {a, b, c}) checkOnDevice(table, count * sizeof(char*));
  for (int i = 0; i < count; i++) {
    for (char* matrix : {a[i], b[i], c[i]}) {
      if (reinterpret_cast<uintptr_t>(matrix) % kAlignment != 0) return kCublasInvalidValue;
    }
    const int status = cublasGemmEx(handle, onA, onB, m, n, k, alpha, a[i], aType, lda, b[i], bType, ldb, beta, c[i], cType, ldc);
    if (status != kSuccess) return status;
  }
  return kSuccess;
}

int nvrtcCreateProgram(void** program) { return answer<void*>(program, &allocations); }
int nvrtcDestroyProgram() { return kSuccess; }
int nvrtcCompileProgram() { return kSuccess; }
int nvrtcGetProgramLogSize(void*, size_t* size) { return answer<size_t>(size, 1); }
int nvrtcGetProgramLog() { return kSuccess; }
int nvrtcGetCUBINSize(void*, size_t* size) { return answer<size_t>(size, 1); }
int nvrtcGetCUBIN() { return kSuccess; }

}  // extern "C"
