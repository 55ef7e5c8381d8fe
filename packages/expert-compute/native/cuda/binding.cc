// The Node-API binding of the GPU's engine. src/backends/native-addon.ts declares these functions and their arguments.
#include "binding.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "../arguments.h"
#include "../engine_handle.h"
#include "engine.h"

namespace llmkit::cuda {
namespace {

Engine& engineOf(const Call& call) { return handleOf<Engine>(call)->engine; }

// loadLibrary(path)
napi_value load(const Call& call) {
  loadLibrary(call.text(call.args[0]));
  return nullptr;
}

// driverVersion(path)
napi_value driverVersion(const Call& call) {
  const DriverApi driver{loadLibrary(call.text(call.args[0]))};
  int version;
  invoke(driver, &DriverApi::init, 0u);
  invoke(driver, &DriverApi::version, &version);
  return toNumber(call, version);
}

// Each pass's tensors are new buffers. By default glibc gives their pages back to the system after each garbage
// collection, and mapping them again takes longer than a GPU's pass. This has the process keep them for reuse.
void keepFreedMemory() {
#ifdef __GLIBC__
  // The first is the largest threshold that glibc takes. The second is more than V8 frees in one collection.
  constexpr int kLargestKeptBuffer = 32 << 20;
  constexpr int kKeptBytes = 256 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargestKeptBuffer);
  mallopt(M_TRIM_THRESHOLD, kKeptBytes);
#endif
}

// open(options)
napi_value openEngine(const Call& call) {
  const auto field = [&](const char* key) { return call.property(call.args[0], key); };
  EngineOptions options;
  options.driverPath = call.text(field("driver"));
  options.blasPath = call.text(field("cublas"));
  options.compilerPath = call.text(field("nvrtc"));
  options.kernelFolder = call.text(field("kernelFolder"));
  options.deviceIndex = static_cast<int>(call.integerBelow(field("deviceIndex"), kSizeLimit));
  const napi_value handle = makeHandle<Engine>(call, options);
  keepFreedMemory();
  return handle;
}

// These three take the engine alone.
napi_value cublasVersion(const Call& call) { return toNumber(call, engineOf(call).device().blasVersion()); }
napi_value cacheBytes(const Call& call) { return toNumber(call, engineOf(call).device().attribute(Attribute::l2CacheBytes)); }
napi_value freeBytes(const Call& call) { return toNumber(call, engineOf(call).device().freeBytes()); }

// addExpert(engine, expert)
napi_value addExpert(const Call& call) {
  const auto field = [&](const char* key) { return call.property(call.args[1], key); };
  ExpertShape shape;
  shape.hidden = sizeOf(call, field("hiddenSize"));
  shape.intermediate = sizeOf(call, field("intermediateSize"));
  shape.dtype = call.enumerator<DType>(field("dtype"), "dtype");
  shape.activation = activationOf(call, field("activation"));
  const auto biases = call.floats(field("biases"));
  return toNumber(call, engineOf(call).addExpert(shape, {biases.data, biases.data + biases.length}));
}

Matrix matrixNamed(const std::string& name) {
  if (name == "gate") return Matrix::gate;
  if (name == "up") return Matrix::up;
  if (name == "down") return Matrix::down;
  throw std::invalid_argument("unknown matrix \"" + name + "\"");
}

// setRows(engine, expert, matrix, firstRow, rows)
napi_value setRows(const Call& call) {
  const size_t expert = call.integerBelow(call.args[1], kSizeLimit);
  const Matrix matrix = matrixNamed(call.text(call.args[2]));
  const size_t firstRow = call.integerBelow(call.args[3], kSizeLimit);
  const auto rows = call.bytes(call.args[4]);
  engineOf(call).setRows(expert, matrix, firstRow, rows.data, rows.length);
  return nullptr;
}

// forward(engine, jobs)
napi_value forward(const Call& call) { return startPass<Engine>(call, jobsOf(call, call.args[1])); }

}  // namespace

napi_value makeBinding(napi_env env) {
  const napi_property_descriptor methods[] = {
      method<load>("loadLibrary"),
      method<driverVersion>("driverVersion"),
      method<openEngine>("open"),
      method<closeEngine<Engine>>("close"),
      method<cublasVersion>("cublasVersion"),
      method<cacheBytes>("cacheBytes"),
      method<freeBytes>("freeBytes"),
      method<addExpert>("addExpert"),
      method<setRows>("setRows"),
      method<forward>("forward"),
      method<cancelPass<Engine>>("cancel"),
  };
  napi_value binding;
  napi_create_object(env, &binding);
  napi_define_properties(env, binding, std::size(methods), methods);
  return binding;
}

}  // namespace llmkit::cuda
