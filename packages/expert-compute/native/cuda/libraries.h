// The functions that we call in CUDA's driver, cuBLAS and NVRTC. They are declared here and found with dlopen, so that
// building needs no CUDA. Each member looks its function up as the struct is constructed.
#pragma once

#include <cstddef>
#include <string>

namespace llmkit::cuda {

// A library stays loaded, since CUDA's threads outlive an engine. Both functions throw the loader's own words.
void* loadLibrary(const std::string& path);
void* findSymbol(void* library, const char* name);

// Every function returns a status, which is 0 for success.
template <class... Parameters>
class Function {
 public:
  Function(void* library, const char* name)
      : name_(name), pointer_(reinterpret_cast<int (*)(Parameters...)>(findSymbol(library, name))) {}

  int operator()(Parameters... arguments) const { return pointer_(arguments...); }
  const char* name() const { return name_; }

 private:
  const char* name_;
  int (*pointer_)(Parameters...);
};

using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Module = struct OpaqueModule*;
using KernelFunction = struct OpaqueKernel*;
using BlasHandle = struct OpaqueBlas*;
using Program = struct OpaqueProgram*;

// The values of CUdevice_attribute that we read.
enum class Attribute { l2CacheBytes = 38, capabilityMajor = 75, capabilityMinor = 76 };

// CU_STREAM_NON_BLOCKING.
constexpr unsigned kNonBlockingStream = 1;

// An address on the GPU is a 64-bit integer in cuda.h. It is passed as a pointer is, so it is declared as one.
struct DriverApi {
  void* library;
  Function<unsigned> init{library, "cuInit"};
  Function<int*> version{library, "cuDriverGetVersion"};
  Function<int, const char**> errorString{library, "cuGetErrorString"};
  Function<int*> countDevices{library, "cuDeviceGetCount"};
  Function<int*, int> getDevice{library, "cuDeviceGet"};
  Function<int*, Attribute, int> getAttribute{library, "cuDeviceGetAttribute"};
  Function<Context*, int> retainContext{library, "cuDevicePrimaryCtxRetain"};
  Function<int> releaseContext{library, "cuDevicePrimaryCtxRelease_v2"};
  Function<Context> setContext{library, "cuCtxSetCurrent"};
  Function<Stream*, unsigned> createStream{library, "cuStreamCreate"};
  Function<Stream> destroyStream{library, "cuStreamDestroy_v2"};
  Function<Stream> synchronize{library, "cuStreamSynchronize"};
  Function<size_t*, size_t*> memoryInfo{library, "cuMemGetInfo_v2"};
  Function<char**, size_t> allocate{library, "cuMemAlloc_v2"};
  Function<char*> free{library, "cuMemFree_v2"};
  Function<char*, const void*, size_t, Stream> copyToDevice{library, "cuMemcpyHtoDAsync_v2"};
  Function<void*, const char*, size_t, Stream> copyToHost{library, "cuMemcpyDtoHAsync_v2"};
  Function<Module*, const void*> loadModule{library, "cuModuleLoadData"};
  Function<Module> unloadModule{library, "cuModuleUnload"};
  Function<KernelFunction*, Module, const char*> getKernel{library, "cuModuleGetFunction"};
  // After the kernel come the grid's three sizes, the block's three, and the bytes of shared memory.
  Function<KernelFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream, void**, void**>
      launch{library, "cuLaunchKernel"};

  std::string describe(int status) const;
};

// The values of cublasOperation_t, cudaDataType_t, cublasComputeType_t and cublasGemmAlgo_t that we use.
enum class Operation { asIs = 0, transposed = 1 };
enum class BlasType { fp32 = 0, fp16 = 2, bf16 = 14 };
enum class ComputeType { fp32 = 68 };
enum class Algorithm { automatic = -1 };

// Both products take m, n and k, alpha, A and B, beta, and C. Each matrix comes with its type and leading dimension.
template <class Input, class Output, class... BatchCount>
using Gemm = Function<BlasHandle, Operation, Operation, int, int, int, const float*, Input, BlasType, int, Input, BlasType,
                      int, const float*, Output, BlasType, int, BatchCount..., ComputeType, Algorithm>;

struct BlasApi {
  void* library;
  Function<BlasHandle*> create{library, "cublasCreate_v2"};
  Function<BlasHandle> destroy{library, "cublasDestroy_v2"};
  Function<BlasHandle, int*> version{library, "cublasGetVersion_v2"};
  Function<BlasHandle, Stream> setStream{library, "cublasSetStream_v2"};
  Gemm<const void*, void*> gemm{library, "cublasGemmEx"};
  Gemm<const void* const*, void* const*, int> batchedGemm{library, "cublasGemmBatchedEx"};

  std::string describe(int status) const;
};

struct CompilerApi {
  void* library;
  Function<Program*, const char*, const char*, int, const char* const*, const char* const*> create{library,
                                                                                                   "nvrtcCreateProgram"};
  Function<Program*> destroy{library, "nvrtcDestroyProgram"};
  Function<Program, int, const char* const*> compile{library, "nvrtcCompileProgram"};
  Function<Program, size_t*> logSize{library, "nvrtcGetProgramLogSize"};
  Function<Program, char*> log{library, "nvrtcGetProgramLog"};
  Function<Program, size_t*> binarySize{library, "nvrtcGetCUBINSize"};
  Function<Program, char*> binary{library, "nvrtcGetCUBIN"};

  std::string describe(int status) const;
};

[[noreturn]] void throwFailure(const char* function, const std::string& cause);

// Calls one of an API's functions, and throws if it fails.
template <class Api, class Member, class... Arguments>
void invoke(const Api& api, Member Api::* member, Arguments... arguments) {
  const int status = (api.*member)(arguments...);
  if (status != 0) throwFailure((api.*member).name(), api.describe(status));
}

}  // namespace llmkit::cuda
