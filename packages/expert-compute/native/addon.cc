// The Node-API binding. src/backends/native.ts declares these functions and is their only caller.
#include <chrono>
#include <string>

#include "call.h"
#include "engine.h"

namespace llmkit {
namespace {

struct State {
  State(size_t threads, Placement placement) : engine(threads, std::move(placement)) {}
  Engine engine;
  std::atomic<bool> cancelled{false};
};

// A pass in flight keeps the state alive, even if JavaScript closes or drops its handle.
using Handle = std::shared_ptr<State>;

constexpr size_t kLargestSize = size_t{1} << 28;

DType dtypeOf(const Call& call, napi_value value) { return static_cast<DType>(call.number(value, 3)); }

Handle& handleOf(const Call& call) {
  void* data;
  check(napi_get_value_external(call.env, call.args[0], &data));
  require(*static_cast<Handle*>(data) != nullptr, "the engine is closed");
  return *static_cast<Handle*>(data);
}

napi_value kernels(const Call& call) {
  napi_value names, name;
  check(napi_create_array(call.env, &names));
  for (uint32_t i = 0; const Kernel* kernel = availableKernel(dtypeOf(call, call.args[0]), i); i++) {
    check(napi_create_string_utf8(call.env, kernel->name, NAPI_AUTO_LENGTH, &name));
    check(napi_set_element(call.env, names, i, name));
  }
  return names;
}

napi_value openEngine(const Call& call) {
  const auto cpus = call.integers(call.args[1]);
  Placement placement;
  if (cpus.length > 0) {
    placement = {static_cast<int>(call.number(call.args[2], kLargestSize)), {cpus.data, cpus.data + cpus.length}};
  }
  auto* handle = new Handle(std::make_shared<State>(call.number(call.args[0], kLargestSize), placement));
  const auto finalize = [](napi_env, void* data, void*) { delete static_cast<Handle*>(data); };
  napi_value result;
  check(napi_create_external(call.env, handle, finalize, nullptr, &result));
  return result;
}

napi_value closeEngine(const Call& call) {
  handleOf(call).reset();
  return nullptr;
}

napi_value addExpert(const Call& call) {
  const Kernel* kernel = availableKernel(dtypeOf(call, call.args[1]), call.number(call.args[2], kLargestSize));
  const size_t hidden = call.number(call.args[3], kLargestSize), inner = call.number(call.args[4], kLargestSize);
  require(kernel && hidden > 0 && inner > 0, "no such kernel or size");
  napi_value index;
  check(napi_create_uint32(call.env, handleOf(call)->engine.addExpert(*kernel, hidden, inner).number, &index));
  return index;
}

napi_value setRows(const Call& call) {
  Engine& engine = handleOf(call)->engine;
  Expert& expert = engine.experts()[call.number(call.args[1], engine.experts().size())];
  const auto matrix = static_cast<Matrix>(call.number(call.args[2], 3));
  const bool down = matrix == Matrix::down;
  const size_t rows = down ? expert.hidden : expert.intermediate;
  const size_t rowBytes = (down ? expert.intermediate : expert.hidden) * widthOf(expert.kernel.weightType);
  const size_t first = call.number(call.args[3], rows);
  const auto weights = call.bytes(call.args[4]);
  const size_t count = weights.length / rowBytes;
  require(weights.length % rowBytes == 0 && count <= rows - first, "the rows do not fit the matrix");
  const Pinned pinned(engine.placement());
  for (size_t i = 0; i < count; i++) expert.setRow(matrix, first + i, weights.data + i * rowBytes);
  return nullptr;
}

struct Pass {
  Handle state;
  Batch batch;
  // Holds the inputs and outputs until the pass ends.
  napi_ref jobs;
  napi_deferred deferred;
  napi_async_work work;
  double milliseconds;
  std::string failure;
};

void runPass(napi_env, void* data) {
  Pass& pass = *static_cast<Pass*>(data);
  const auto start = std::chrono::steady_clock::now();
  try {
    pass.state->engine.forward(pass.batch, pass.state->cancelled);
  } catch (const std::bad_alloc&) {
    pass.failure = "out of memory";
  } catch (const std::exception& error) {
    pass.failure = error.what();
  }
  pass.milliseconds = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

void finishPass(napi_env env, napi_status, void* data) {
  const std::unique_ptr<Pass> pass(static_cast<Pass*>(data));
  napi_value value;
  if (!pass->failure.empty()) {
    napi_create_string_utf8(env, pass->failure.c_str(), NAPI_AUTO_LENGTH, &value);
    napi_create_error(env, nullptr, value, &value);
    napi_reject_deferred(env, pass->deferred, value);
  } else {
    napi_create_double(env, pass->milliseconds, &value);
    napi_resolve_deferred(env, pass->deferred, value);
  }
  napi_delete_reference(env, pass->jobs);
  napi_delete_async_work(env, pass->work);
}

void addJob(const Call& call, napi_value job, Pass& pass) {
  const DType dtype = dtypeOf(call, call.element(job, 0));
  const size_t hidden = call.number(call.element(job, 1), kLargestSize), rowBytes = hidden * widthOf(dtype);
  const auto input = call.bytes(call.element(job, 2)), output = call.bytes(call.element(job, 3));
  const auto slots = call.integers(call.element(job, 4));
  const auto weights = call.floats(call.element(job, 5));
  require(hidden > 0 && input.length > 0 && input.length % rowBytes == 0, "a job is not whole tokens");
  const size_t tokens = input.length / rowBytes, topK = slots.length / tokens;
  const bool summed = weights.length > 0;
  require(topK > 0 && slots.length == tokens * topK && (!summed || weights.length == slots.length) &&
              output.length == (summed ? tokens : slots.length) * rowBytes,
          "a job's sizes disagree");

  const auto& experts = pass.state->engine.experts();
  for (size_t slot = 0; slot < slots.length; slot++) {
    const size_t token = slot / topK, number = slots.data[slot];
    if (summed && slot % topK == 0) pass.batch.startTotal(output.data + token * rowBytes, dtype, hidden);
    if (slots.data[slot] < 0) {
      if (!summed) std::memset(output.data + slot * rowBytes, 0, rowBytes);
      continue;
    }
    require(number < experts.size() && experts[number].hidden == hidden, "no such expert");
    if (summed) pass.batch.addWeighted(experts[number], input.data + token * rowBytes, weights.data[slot]);
    else pass.batch.add(experts[number], input.data + token * rowBytes, output.data + slot * rowBytes, dtype);
  }
}

napi_value forward(const Call& call) {
  auto pass = std::make_unique<Pass>();
  pass->state = handleOf(call);
  pass->state->cancelled = false;
  for (uint32_t i = 0; i < call.length(call.args[1]); i++) addJob(call, call.element(call.args[1], i), *pass);
  napi_value promise, name;
  check(napi_create_string_utf8(call.env, "llmkit.forward", NAPI_AUTO_LENGTH, &name));
  check(napi_create_reference(call.env, call.args[1], 1, &pass->jobs));
  check(napi_create_promise(call.env, &pass->deferred, &promise));
  check(napi_create_async_work(call.env, nullptr, name, runPass, finishPass, pass.get(), &pass->work));
  check(napi_queue_async_work(call.env, pass->work));
  pass.release();
  return promise;
}

napi_value cancel(const Call& call) {
  handleOf(call)->cancelled = true;
  return nullptr;
}

}  // namespace
}  // namespace llmkit

NAPI_MODULE_INIT() {
  using namespace llmkit;
  const napi_property_descriptor methods[] = {
      method<kernels>("kernels"), method<openEngine>("open"), method<closeEngine>("close"), method<addExpert>("addExpert"),
      method<setRows>("setRows"), method<forward>("forward"), method<cancel>("cancel"),
  };
  napi_define_properties(env, exports, std::size(methods), methods);
  return exports;
}
