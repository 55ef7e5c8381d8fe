#include "device.h"

#include <stdexcept>

#include "../formats.h"

namespace llmkit::cuda {
namespace {

// A product is 1 times A B, plus 0 times what C held.
constexpr float kAlpha = 1;
constexpr float kBeta = 0;

// Allocating takes longer than a small pass. So scratch memory starts with this much, and grows by more than it must.
constexpr size_t kFirstScratchBytes = size_t{16} << 20;
constexpr double kScratchGrowth = 1.25;

BlasType blasTypeOf(DType dtype) {
  switch (dtype) {
    case DType::fp32: return BlasType::fp32;
    case DType::bf16: return BlasType::bf16;
    case DType::fp16: return BlasType::fp16;
  }
  unknownEnumerator();
}

// cuBLAS reads matrices by columns, so it sees the transpose of each of ours. Its fp32 compute type uses no TF32.
template <class Member, class Input, class Output, class... BatchCount>
void callGemm(const BlasApi& blas, Member gemm, BlasHandle handle, const ProductShape& shape, Input weights, Input inputs,
              Output outputs, BatchCount... count) {
  const BlasType type = blasTypeOf(shape.dtype);
  const int m = static_cast<int>(shape.outputs);
  const int n = static_cast<int>(shape.rows);
  const int k = static_cast<int>(shape.depth);
  invoke(blas, gemm, handle, Operation::transposed, Operation::asIs, m, n, k, &kAlpha, weights, type, k, inputs, type, k,
         &kBeta, outputs, BlasType::fp32, m, count..., ComputeType::fp32, Algorithm::automatic);
}

}  // namespace

Device::Device(const std::string& driverPath, const std::string& blasPath, int index)
    : driver_{loadLibrary(driverPath)}, blas_{loadLibrary(blasPath)} {
  invoke(driver_, &DriverApi::init, 0u);
  int count;
  invoke(driver_, &DriverApi::countDevices, &count);
  if (index >= count) {
    throw std::runtime_error("CUDA shows " + std::to_string(count) + (count == 1 ? " GPU" : " GPUs"));
  }
  invoke(driver_, &DriverApi::getDevice, &device_, index);

  Context context;
  invoke(driver_, &DriverApi::retainContext, &context, device_);
  context_ = {context, [this](Context) { driver_.releaseContext(device_); }};
  makeCurrent();

  Stream stream;
  invoke(driver_, &DriverApi::createStream, &stream, kNonBlockingStream);
  stream_ = {stream, driver_.destroyStream};

  BlasHandle handle;
  invoke(blas_, &BlasApi::create, &handle);
  blasHandle_ = {handle, blas_.destroy};
  invoke(blas_, &BlasApi::setStream, handle, stream);
}

void Device::makeCurrent() const { invoke(driver_, &DriverApi::setContext, context_.get()); }

int Device::attribute(Attribute which) const {
  int value;
  invoke(driver_, &DriverApi::getAttribute, &value, which, device_);
  return value;
}

int Device::blasVersion() const {
  int version;
  invoke(blas_, &BlasApi::version, blasHandle_.get(), &version);
  return version;
}

size_t Device::freeBytes() const {
  size_t free;
  size_t total;
  invoke(driver_, &DriverApi::memoryInfo, &free, &total);
  return free;
}

Owned<char*> Device::allocate(size_t bytes) const {
  char* memory;
  invoke(driver_, &DriverApi::allocate, &memory, bytes);
  return {memory, driver_.free};
}

void Device::upload(char* to, const void* from, size_t bytes) const {
  invoke(driver_, &DriverApi::copyToDevice, to, from, bytes, stream());
}

void Device::download(void* to, const char* from, size_t bytes) const {
  invoke(driver_, &DriverApi::copyToHost, to, from, bytes, stream());
}

void Device::multiply(const ProductShape& shape, const void* weights, const void* inputs, void* outputs) const {
  callGemm(blas_, &BlasApi::gemm, blasHandle_.get(), shape, weights, inputs, outputs);
}

void Device::multiply(const ProductShape& shape, const ProductTable& table) const {
  const int count = static_cast<int>(table.count);
  callGemm(blas_, &BlasApi::batchedGemm, blasHandle_.get(), shape, table.weights, table.inputs, table.outputs, count);
}

void Device::finish() const { invoke(driver_, &DriverApi::synchronize, stream()); }

Scratch::Scratch(const Device& device) : device_(device) { reserve(kFirstScratchBytes); }

char* Scratch::reserve(size_t bytes) {
  if (bytes > bytes_) {
    // The old memory goes first, since the two may not fit together.
    memory_.reset();
    bytes_ = 0;
    const size_t grown = static_cast<size_t>(bytes * kScratchGrowth);
    memory_ = device_.allocate(grown);
    bytes_ = grown;
  }
  return memory_.get();
}

}  // namespace llmkit::cuda
