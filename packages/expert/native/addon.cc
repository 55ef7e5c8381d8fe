// The Node-API binding. src/backends/native.ts declares these functions and is their only caller.
#include <node_api.h>

#include <chrono>
#include <stdexcept>
#include <string>

#include "engine.h"

namespace llmkit {
namespace {

struct State {
  explicit State(size_t threads) : engine(threads) {}
  Engine engine;
  std::vector<std::unique_ptr<Expert>> experts;
};

// A pass in flight keeps the state alive, even if JavaScript closes or drops its handle.
using Handle = std::shared_ptr<State>;

void require(bool condition, const char* problem) {
  if (!condition) throw std::invalid_argument(problem);
}

void check(napi_status status) { require(status == napi_ok, "invalid argument"); }

struct Bytes {
  char* data;
  size_t length;
};

struct Call {
  napi_env env;
  napi_value args[6];

  size_t number(napi_value value, size_t below) const {
    int64_t number;
    check(napi_get_value_int64(env, value, &number));
    require(number >= 0 && static_cast<size_t>(number) < below, "a number is out of range");
    return number;
  }

  DType dtype(napi_value value) const { return static_cast<DType>(number(value, 3)); }

  Bytes bytes(napi_value value) const {
    napi_typedarray_type type;
    size_t length;
    void* data;
    check(napi_get_typedarray_info(env, value, &type, &length, &data, nullptr, nullptr));
    require(type == napi_uint8_array, "expected a Uint8Array");
    return {static_cast<char*>(data), length};
  }

  napi_value element(napi_value array, uint32_t index) const {
    napi_value value;
    check(napi_get_element(env, array, index, &value));
    return value;
  }

  Handle& handle() const {
    void* data;
    check(napi_get_value_external(env, args[0], &data));
    require(*static_cast<Handle*>(data) != nullptr, "the engine is closed");
    return *static_cast<Handle*>(data);
  }

  Expert& expert() const { return *handle()->experts[number(args[1], handle()->experts.size())]; }
};

constexpr size_t kLargestSize = size_t{1} << 28;

napi_value kernels(const Call& call) {
  napi_value names, name;
  check(napi_create_array(call.env, &names));
  for (uint32_t i = 0; const Kernel* kernel = availableKernel(call.dtype(call.args[0]), i); i++) {
    check(napi_create_string_utf8(call.env, kernel->name, NAPI_AUTO_LENGTH, &name));
    check(napi_set_element(call.env, names, i, name));
  }
  return names;
}

napi_value openEngine(const Call& call) {
  auto* handle = new Handle(std::make_shared<State>(call.number(call.args[0], kLargestSize)));
  const auto finalize = [](napi_env, void* data, void*) { delete static_cast<Handle*>(data); };
  napi_value result;
  check(napi_create_external(call.env, handle, finalize, nullptr, &result));
  return result;
}

napi_value closeEngine(const Call& call) {
  call.handle().reset();
  return nullptr;
}

napi_value addExpert(const Call& call) {
  State& state = *call.handle();
  const Kernel* kernel = availableKernel(call.dtype(call.args[1]), call.number(call.args[2], kLargestSize));
  const size_t hidden = call.number(call.args[3], kLargestSize), inner = call.number(call.args[4], kLargestSize);
  require(kernel && hidden > 0 && inner > 0, "no such kernel or size");
  state.experts.push_back(std::make_unique<Expert>(*kernel, hidden, inner, state.engine.threads()));
  napi_value index;
  check(napi_create_uint32(call.env, state.experts.size() - 1, &index));
  return index;
}

napi_value setRows(const Call& call) {
  Expert& expert = call.expert();
  const auto matrix = static_cast<Matrix>(call.number(call.args[2], 3));
  const bool down = matrix == Matrix::down;
  const size_t rows = down ? expert.hidden : expert.intermediate;
  const size_t rowBytes = (down ? expert.intermediate : expert.hidden) * widthOf(expert.kernel.weightType);
  const size_t first = call.number(call.args[3], rows);
  const Bytes weights = call.bytes(call.args[4]);
  const size_t count = weights.length / rowBytes;
  require(weights.length % rowBytes == 0 && count <= rows - first, "the rows do not fit the matrix");
  for (size_t i = 0; i < count; i++) expert.setRow(matrix, first + i, weights.data + i * rowBytes);
  return nullptr;
}

struct Pass {
  Handle state;
  const Expert* expert;
  std::vector<Token> tokens;
  // Holds the inputs and outputs until the pass ends.
  napi_ref jobs;
  napi_deferred deferred;
  napi_async_work work;
  double milliseconds;
  bool failed;
};

void runPass(napi_env, void* data) {
  Pass& pass = *static_cast<Pass*>(data);
  const auto start = std::chrono::steady_clock::now();
  try {
    pass.state->engine.forward(*pass.expert, pass.tokens.data(), pass.tokens.size());
  } catch (const std::bad_alloc&) {
    pass.failed = true;
  }
  pass.milliseconds = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

void finishPass(napi_env env, napi_status, void* data) {
  const std::unique_ptr<Pass> pass(static_cast<Pass*>(data));
  napi_value value;
  if (pass->failed) {
    napi_create_string_utf8(env, "out of memory", NAPI_AUTO_LENGTH, &value);
    napi_create_error(env, nullptr, value, &value);
    napi_reject_deferred(env, pass->deferred, value);
  } else {
    napi_create_double(env, pass->milliseconds, &value);
    napi_resolve_deferred(env, pass->deferred, value);
  }
  napi_delete_reference(env, pass->jobs);
  napi_delete_async_work(env, pass->work);
}

napi_value forward(const Call& call) {
  auto pass = std::make_unique<Pass>();
  pass->state = call.handle();
  pass->expert = &call.expert();
  uint32_t count;
  check(napi_get_array_length(call.env, call.args[2], &count));
  for (uint32_t i = 0; i < count; i++) {
    const napi_value job = call.element(call.args[2], i);
    const DType dtype = call.dtype(call.element(job, 0));
    const Bytes input = call.bytes(call.element(job, 1)), output = call.bytes(call.element(job, 2));
    const size_t rowBytes = pass->expert->hidden * widthOf(dtype);
    require(input.length == output.length && input.length % rowBytes == 0, "a job is not whole tokens");
    for (size_t at = 0; at < input.length; at += rowBytes) {
      pass->tokens.push_back({input.data + at, output.data + at, dtype});
    }
  }
  napi_value promise, name;
  check(napi_create_string_utf8(call.env, "llmkit.forward", NAPI_AUTO_LENGTH, &name));
  check(napi_create_reference(call.env, call.args[2], 1, &pass->jobs));
  check(napi_create_promise(call.env, &pass->deferred, &promise));
  check(napi_create_async_work(call.env, nullptr, name, runPass, finishPass, pass.get(), &pass->work));
  check(napi_queue_async_work(call.env, pass->work));
  pass.release();
  return promise;
}

template <napi_value (*Function)(const Call&)>
napi_property_descriptor method(const char* name) {
  const napi_callback guarded = [](napi_env env, napi_callback_info info) -> napi_value {
    try {
      Call call{env, {}};
      size_t count = std::size(call.args);
      check(napi_get_cb_info(env, info, &count, call.args, nullptr, nullptr));
      return Function(call);
    } catch (const std::bad_alloc&) {
      napi_throw_error(env, "ENOMEM", "out of memory");
    } catch (const std::exception& error) {
      napi_throw_error(env, nullptr, error.what());
    }
    return nullptr;
  };
  return {name, nullptr, guarded, nullptr, nullptr, nullptr, napi_default, nullptr};
}

}  // namespace
}  // namespace llmkit

NAPI_MODULE_INIT() {
  using namespace llmkit;
  const napi_property_descriptor methods[] = {
      method<kernels>("kernels"),     method<openEngine>("open"), method<closeEngine>("close"),
      method<addExpert>("addExpert"), method<setRows>("setRows"), method<forward>("forward"),
  };
  napi_define_properties(env, exports, std::size(methods), methods);
  return exports;
}
