// How JavaScript holds an engine, and runs its passes off the event loop. `Engine` is the CPU's or the GPU's.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>

#include "call.h"

namespace llmkit {

template <class Engine>
struct EngineState {
  template <class... Arguments>
  explicit EngineState(const Arguments&... arguments) : engine(arguments...) {}

  Engine engine;
  std::atomic<bool> cancelled{false};
};

// A pass in flight keeps the state alive, even if JavaScript closes or drops its handle.
template <class Engine>
using Handle = std::shared_ptr<EngineState<Engine>>;

template <class Engine, class... Arguments>
napi_value makeHandle(const Call& call, const Arguments&... arguments) {
  auto* handle = new Handle<Engine>(std::make_shared<EngineState<Engine>>(arguments...));
  const auto finalize = [](napi_env, void* data, void*) { delete static_cast<Handle<Engine>*>(data); };
  napi_value result;
  check(napi_create_external(call.env, handle, finalize, nullptr, &result));
  return result;
}

// Every function that works on an engine takes it as its first argument.
template <class Engine>
Handle<Engine>& handleOf(const Call& call) {
  void* data;
  check(napi_get_value_external(call.env, call.args[0], &data));
  Handle<Engine>& handle = *static_cast<Handle<Engine>*>(data);
  require(handle != nullptr, "the engine is closed");
  return handle;
}

// close(engine)
template <class Engine>
napi_value closeEngine(const Call& call) {
  handleOf<Engine>(call).reset();
  return nullptr;
}

// cancel(engine)
template <class Engine>
napi_value cancelPass(const Call& call) {
  handleOf<Engine>(call)->cancelled = true;
  return nullptr;
}

// One call of `forward`, which runs on a thread of libuv's pool.
struct Pass {
  std::function<void()> compute;
  // This reference keeps the inputs and outputs alive until the pass ends.
  napi_ref jobs;
  napi_deferred deferred;
  napi_async_work work;
  double milliseconds;
  std::string failure;
};

inline void runPass(napi_env, void* data) {
  Pass& pass = *static_cast<Pass*>(data);
  const auto start = std::chrono::steady_clock::now();
  try {
    pass.compute();
  } catch (const std::bad_alloc&) {
    pass.failure = "out of memory";
  } catch (const std::exception& error) {
    pass.failure = error.what();
  }
  const auto elapsed = std::chrono::steady_clock::now() - start;
  pass.milliseconds = std::chrono::duration<double, std::milli>(elapsed).count();
}

// Settles the promise, back on the JavaScript thread.
inline void finishPass(napi_env env, napi_status, void* data) {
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

// Ends a call of forward(engine, jobs): gives the promise of the milliseconds that the engine takes over `work`.
template <class Engine, class Work>
napi_value startPass(const Call& call, Work work) {
  const Handle<Engine> state = handleOf<Engine>(call);
  state->cancelled = false;
  auto pass = std::make_unique<Pass>();
  pass->compute = [state, work = std::move(work)]() mutable { state->engine.forward(work, state->cancelled); };

  napi_value name;
  napi_value promise;
  check(napi_create_string_utf8(call.env, "llmkit.forward", NAPI_AUTO_LENGTH, &name));
  check(napi_create_reference(call.env, call.args[1], 1, &pass->jobs));
  check(napi_create_promise(call.env, &pass->deferred, &promise));
  check(napi_create_async_work(call.env, nullptr, name, runPass, finishPass, pass.get(), &pass->work));
  check(napi_queue_async_work(call.env, pass->work));
  // finishPass deletes the pass.
  pass.release();
  return promise;
}

}  // namespace llmkit
