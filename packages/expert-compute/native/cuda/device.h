// One GPU: its context, its memory, and the stream on which all of an engine's work runs in order.
#pragma once

#include <functional>
#include <memory>

#include "../activation_types.h"
#include "libraries.h"

namespace llmkit::cuda {

// Gives something back to CUDA when it is destroyed.
template <class Resource>
using Owned = std::unique_ptr<std::remove_pointer_t<Resource>, std::function<void(Resource)>>;

// outputs[row][output] is the dot product of inputs[row] and weights[output]. The outputs are fp32.
struct ProductShape {
  DType dtype;
  size_t rows;
  size_t outputs;
  size_t depth;
};

// Arrays on the GPU that hold the addresses of several products' matrices.
struct ProductTable {
  const void* const* weights;
  const void* const* inputs;
  void* const* outputs;
  size_t count;
};

class Device {
 public:
  // `index` counts among the GPUs in CUDA_VISIBLE_DEVICES.
  Device(const std::string& driverPath, const std::string& blasPath, int index);
  Device(const Device&) = delete;

  // A thread must call this before it uses the device.
  void makeCurrent() const;

  const DriverApi& driver() const { return driver_; }
  Stream stream() const { return stream_.get(); }
  int attribute(Attribute which) const;
  int blasVersion() const;
  size_t freeBytes() const;

  Owned<char*> allocate(size_t bytes) const;

  // These only queue the work. The host's memory must stay as it is until `finish` returns.
  void upload(char* to, const void* from, size_t bytes) const;
  void download(void* to, const char* from, size_t bytes) const;
  void multiply(const ProductShape& shape, const void* weights, const void* inputs, void* outputs) const;
  void multiply(const ProductShape& shape, const ProductTable& table) const;

  void finish() const;

 private:
  const DriverApi driver_;
  const BlasApi blas_;
  int device_;
  // They are destroyed in the opposite order, so the context goes last.
  Owned<Context> context_;
  Owned<Stream> stream_;
  Owned<BlasHandle> blasHandle_;
};

// Scratch memory that grows, and loses its contents when it does.
class Scratch {
 public:
  explicit Scratch(const Device& device);

  // Gives the start of at least `bytes`.
  char* reserve(size_t bytes);

 private:
  const Device& device_;
  Owned<char*> memory_;
  size_t bytes_ = 0;
};

}  // namespace llmkit::cuda
