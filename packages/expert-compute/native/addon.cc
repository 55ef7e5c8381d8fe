// The Node-API binding of the CPU's engine. src/backends/native-addon.ts declares these functions and their arguments.
#include <string>

#include "cuda/binding.h"
#include "engine.h"
#include "engine_handle.h"
#include "load_arguments.h"

namespace llmkit {
namespace {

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
  return makeHandle<Engine>(call, threads, placement);
}

// addExpert(engine, expert)
napi_value addExpert(const Call& call) {
  Engine& engine = handleOf<Engine>(call)->engine;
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
  return toNumber(call, expert.number);
}

Projection& projectionNamed(Expert& expert, const std::string& name) {
  if (name == "gate" && expert.gate) return *expert.gate;
  if (name == "up") return expert.up;
  if (name == "down") return expert.down;
  throw std::invalid_argument("unknown matrix \"" + name + "\"");
}

// setRows(engine, expert, matrix, firstRow, rows)
napi_value setRows(const Call& call) {
  Engine& engine = handleOf<Engine>(call)->engine;
  Expert& expert = engine.experts()[call.integerBelow(call.args[1], engine.experts().size())];
  Projection& projection = projectionNamed(expert, call.text(call.args[2]));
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

// Adds a row to the batch for each of the job's slots that names an expert.
void addJob(const Job& job, Engine& engine, Batch& batch) {
  const auto& experts = engine.experts();
  const size_t rowBytes = job.rowBytes();
  for (size_t slot = 0; slot < job.slotCount(); slot++) {
    const size_t token = slot / job.topK;
    const char* inputRow = job.input + token * rowBytes;
    char* outputRow = job.output + (job.weights ? token : slot) * rowBytes;
    if (job.weights && slot % job.topK == 0) batch.startTotal(outputRow, job.dtype, job.hidden);

    const bool isSkipped = job.slots[slot] < 0;
    if (isSkipped) {
      if (!job.weights) std::memset(outputRow, 0, rowBytes);
      continue;
    }
    const size_t number = job.slots[slot];
    require(number < experts.size() && experts[number].hidden() == job.hidden, "no such expert");
    if (job.weights) {
      batch.addWeighted(experts[number], inputRow, job.weights[slot]);
    } else {
      batch.add(experts[number], inputRow, outputRow, job.dtype);
    }
  }
}

// forward(engine, jobs)
napi_value forward(const Call& call) {
  Engine& engine = handleOf<Engine>(call)->engine;
  Batch batch;
  for (const Job& job : jobsOf(call, call.args[1])) {
    addJob(job, engine, batch);
  }
  return startPass<Engine>(call, std::move(batch));
}

}  // namespace
}  // namespace llmkit

NAPI_MODULE_INIT() {
  using namespace llmkit;
  const napi_property_descriptor methods[] = {
      method<listKernels>("kernels"),
      method<openEngine>("open"),
      method<closeEngine<Engine>>("close"),
      method<addExpert>("addExpert"),
      method<setRows>("setRows"),
      method<forward>("forward"),
      method<cancelPass<Engine>>("cancel"),
  };
  napi_define_properties(env, exports, std::size(methods), methods);
  napi_set_named_property(env, exports, "cuda", cuda::makeBinding(env));
  return exports;
}
