// Reads and checks the arguments that the CPU's engine and the GPU's both take. native-addon.ts declares them.
#pragma once

#include <limits>
#include <vector>

#include "call.h"
#include "job.h"

namespace llmkit {

inline size_t sizeOf(const Call& call, napi_value value) {
  const size_t size = call.integerBelow(value, kSizeLimit);
  require(size > 0, "a size is zero");
  return size;
}

inline Activation activationOf(const Call& call, napi_value value) {
  constexpr float kNoLimit = std::numeric_limits<float>::infinity();
  const auto numberOr = [&](const char* key, float fallback) {
    const napi_value given = call.property(value, key);
    return given ? call.number(given) : fallback;
  };
  Activation activation;
  activation.kind = call.enumerator<ActivationKind>(call.property(value, "kind"), "activation");
  activation.gateLimit = numberOr("gateLimit", kNoLimit);
  activation.upLimit = numberOr("upLimit", kNoLimit);
  activation.alpha = numberOr("alpha", 1);
  return activation;
}

// The positions in a `NativeJob`.
enum JobField : uint32_t { kJobDType, kJobHidden, kJobInput, kJobOutput, kJobSlots, kJobWeights };

inline Job jobOf(const Call& call, napi_value value) {
  const auto input = call.bytes(call.element(value, kJobInput));
  const auto output = call.bytes(call.element(value, kJobOutput));
  const auto slots = call.integers(call.element(value, kJobSlots));
  const auto weights = call.floats(call.element(value, kJobWeights));

  Job job;
  job.dtype = call.enumerator<DType>(call.element(value, kJobDType), "dtype");
  job.hidden = sizeOf(call, call.element(value, kJobHidden));
  job.input = input.data;
  job.output = output.data;
  job.slots = slots.data;
  job.weights = weights.length > 0 ? weights.data : nullptr;
  require(input.length > 0 && input.length % job.rowBytes() == 0, "a job is not whole tokens");
  job.tokens = input.length / job.rowBytes();
  job.topK = slots.length / job.tokens;
  require(job.topK > 0 && slots.length == job.slotCount(), "a job's slots do not match its tokens");
  require(!job.weights || weights.length == slots.length, "a job's weights do not match its slots");
  require(output.length == job.outputBytes(), "a job's output has the wrong size");
  return job;
}

inline std::vector<Job> jobsOf(const Call& call, napi_value list) {
  std::vector<Job> jobs;
  for (uint32_t i = 0; i < call.length(list); i++) {
    jobs.push_back(jobOf(call, call.element(list, i)));
  }
  return jobs;
}

}  // namespace llmkit
