// The Node-API binding. src/backends/native-addon.ts declares these functions and their arguments.
#include <chrono>
#include <string>

#include "call.h"
#include "engine.h"
#include "load_arguments.h"

namespace llmkit {
namespace {

struct State {
  State(size_t threads, Placement placement) : engine(threads, std::move(placement)) {}
  Engine engine;
  std::atomic<bool> cancelled{false};
};

// A pass in flight keeps the state alive, even if JavaScript closes or drops its handle.
using Handle = std::shared_ptr<State>;

// The positions in a `NativeJob`.
enum JobField : uint32_t { kJobDType, kJobHidden, kJobInput, kJobOutput, kJobSlots, kJobWeights };

// Every function that works on an engine takes it as its first argument.
Handle& handleOf(const Call& call) {
  void* data;
  check(napi_get_value_external(call.env, call.args[0], &data));
  Handle& handle = *static_cast<Handle*>(data);
  require(handle != nullptr, "the engine is closed");
  return handle;
}

// kernels(matrix, depth)
napi_value listKernels(const Call& call) {
  const auto kernels = kernelNamesFor(matrixFormatOf(call, call.args[0]), sizeOf(call, call.args[1]));
  napi_value names;
  check(napi_create_array(call.env, &names));
  for (uint32_t i = 0; i < kernels.size(); i++) {
    napi_value name;
    check(napi_create_string_utf8(call.env, kernels[i].c_str(), NAPI_AUTO_LENGTH, &name));
    check(napi_set_element(call.env, names, i, name));
  }
  return names;
}

// open(threads, cpus, node)
napi_value openEngine(const Call& call) {
  const size_t threads = call.integerBelow(call.args[0], kSizeLimit);
  const auto cpus = call.integers(call.args[1]);
  Placement placement;
  if (cpus.length > 0) {
    placement.node = static_cast<int>(call.integerBelow(call.args[2], kSizeLimit));
    placement.cpus.assign(cpus.data, cpus.data + cpus.length);
  }
  auto* handle = new Handle(std::make_shared<State>(threads, placement));
  const auto finalize = [](napi_env, void* data, void*) { delete static_cast<Handle*>(data); };
  napi_value result;
  check(napi_create_external(call.env, handle, finalize, nullptr, &result));
  return result;
}

// close(engine)
napi_value closeEngine(const Call& call) {
  handleOf(call).reset();
  return nullptr;
}

// addExpert(engine, expert)
napi_value addExpert(const Call& call) {
  Engine& engine = handleOf(call)->engine;
  const auto field = [&](const char* key) { return call.property(call.args[1], key); };
  const size_t hidden = sizeOf(call, field("hiddenSize"));
  const size_t intermediate = sizeOf(call, field("intermediateSize"));
  const Activation activation = activationOf(call, field("activation"));
  std::unique_ptr<Projection> gate;
  if (activation.kind != ActivationKind::relu2) {
    gate = std::make_unique<Projection>(projectionOf(call, field("gate"), intermediate, hidden));
  }
  const Expert& expert = engine.addExpert(activation, std::move(gate), projectionOf(call, field("up"), intermediate, hidden),
                                          projectionOf(call, field("down"), hidden, intermediate));
  napi_value number;
  check(napi_create_uint32(call.env, expert.number, &number));
  return number;
}

Projection& projectionNamed(Expert& expert, const std::string& name) {
  if (name == "gate" && expert.gate) return *expert.gate;
  if (name == "up") return expert.up;
  if (name == "down") return expert.down;
  throw std::invalid_argument("unknown matrix \"" + name + "\"");
}

// setRows(engine, expert, matrix, firstRow, rows)
napi_value setRows(const Call& call) {
  Engine& engine = handleOf(call)->engine;
  Expert& expert = engine.experts()[call.integerBelow(call.args[1], engine.experts().size())];
  Projection& projection = projectionNamed(expert, call.name(call.args[2]));
  const size_t firstRow = call.integerBelow(call.args[3], projection.outputs);
  const StoredRows rows(call, call.args[4], projection);
  require(rows.count() <= projection.outputs - firstRow, "the rows do not fit the matrix");
  // Where memory cannot be bound to the node, it lands on the node of the thread that first writes it.
  const CpuPin pin(engine.placement());
  for (size_t i = 0; i < rows.count(); i++) {
    expert.setRow(projection, firstRow + i, rows.at(i));
  }
  return nullptr;
}

// One call of `forward`, which runs on a thread of libuv's pool.
struct Pass {
  Handle state;
  Batch batch;
  // This reference keeps the inputs and outputs alive until the pass ends.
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
  const auto elapsed = std::chrono::steady_clock::now() - start;
  pass.milliseconds = std::chrono::duration<double, std::milli>(elapsed).count();
}

// Settles the promise, back on the JavaScript thread.
void finishPass(napi_env env, napi_status, void* data) {
  const std::unique_ptr<Pass> pass(static_cast<Pass*>(data));
  if (pass->failure.empty()) {
    napi_value milliseconds;
    napi_create_double(env, pass->milliseconds, &milliseconds);
    napi_resolve_deferred(env, pass->deferred, milliseconds);
  } else {
    napi_value message;
    napi_value error;
    napi_create_string_utf8(env, pass->failure.c_str(), NAPI_AUTO_LENGTH, &message);
    napi_create_error(env, nullptr, message, &error);
    napi_reject_deferred(env, pass->deferred, error);
  }
  napi_delete_reference(env, pass->jobs);
  napi_delete_async_work(env, pass->work);
}

// Checks a job, and adds a row to the batch for each of its slots that names an expert.
void addJob(const Call& call, napi_value job, Pass& pass) {
  const auto dtype = call.enumerator<DType>(call.element(job, kJobDType), "dtype");
  const size_t hidden = call.integerBelow(call.element(job, kJobHidden), kSizeLimit);
  const auto input = call.bytes(call.element(job, kJobInput));
  const auto output = call.bytes(call.element(job, kJobOutput));
  const auto slots = call.integers(call.element(job, kJobSlots));
  const auto weights = call.floats(call.element(job, kJobWeights));

  const size_t rowBytes = hidden * bytesPerElement(dtype);
  require(hidden > 0 && input.length > 0 && input.length % rowBytes == 0, "a job is not whole tokens");
  const size_t tokens = input.length / rowBytes;
  const size_t topK = slots.length / tokens;
  const bool isWeighted = weights.length > 0;
  const size_t outputRows = isWeighted ? tokens : slots.length;
  require(topK > 0 && slots.length == tokens * topK, "a job's slots do not match its tokens");
  require(!isWeighted || weights.length == slots.length, "a job's weights do not match its slots");
  require(output.length == outputRows * rowBytes, "a job's output has the wrong size");

  const auto& experts = pass.state->engine.experts();
  for (size_t slot = 0; slot < slots.length; slot++) {
    const size_t token = slot / topK;
    const char* inputRow = input.data + token * rowBytes;
    char* outputRow = output.data + (isWeighted ? token : slot) * rowBytes;
    if (isWeighted && slot % topK == 0) pass.batch.startTotal(outputRow, dtype, hidden);

    const bool isSkipped = slots.data[slot] < 0;
    if (isSkipped) {
      if (!isWeighted) std::memset(outputRow, 0, rowBytes);
      continue;
    }
    const size_t number = slots.data[slot];
    require(number < experts.size() && experts[number].hidden() == hidden, "no such expert");
    if (isWeighted) {
      pass.batch.addWeighted(experts[number], inputRow, weights.data[slot]);
    } else {
      pass.batch.add(experts[number], inputRow, outputRow, dtype);
    }
  }
}

// forward(engine, jobs)
napi_value forward(const Call& call) {
  auto pass = std::make_unique<Pass>();
  pass->state = handleOf(call);
  pass->state->cancelled = false;
  const napi_value jobs = call.args[1];
  for (uint32_t i = 0; i < call.length(jobs); i++) {
    addJob(call, call.element(jobs, i), *pass);
  }

  napi_value name;
  napi_value promise;
  check(napi_create_string_utf8(call.env, "llmkit.forward", NAPI_AUTO_LENGTH, &name));
  check(napi_create_reference(call.env, jobs, 1, &pass->jobs));
  check(napi_create_promise(call.env, &pass->deferred, &promise));
  check(napi_create_async_work(call.env, nullptr, name, runPass, finishPass, pass.get(), &pass->work));
  check(napi_queue_async_work(call.env, pass->work));
  // finishPass deletes the pass.
  pass.release();
  return promise;
}

// cancel(engine)
napi_value cancel(const Call& call) {
  handleOf(call)->cancelled = true;
  return nullptr;
}

}  // namespace
}  // namespace llmkit

NAPI_MODULE_INIT() {
  using namespace llmkit;
  const napi_property_descriptor methods[] = {
      method<listKernels>("kernels"),
      method<openEngine>("open"),
      method<closeEngine>("close"),
      method<addExpert>("addExpert"),
      method<setRows>("setRows"),
      method<forward>("forward"),
      method<cancel>("cancel"),
  };
  napi_define_properties(env, exports, std::size(methods), methods);
  return exports;
}
