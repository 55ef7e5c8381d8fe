// Helpers over Node-API that pass values, and run work off JavaScript's thread.
#pragma once

#include <node_api.h>

#include <functional>
#include <memory>
#include <string>

#include "failure.h"

namespace llmkit {

inline void require(bool condition) {
  if (!condition) throw Failure("an argument of the storage addon", 0);
}

inline void check(napi_status status) { require(status == napi_ok); }

inline napi_value toValue(napi_env env, double number) {
  napi_value value;
  check(napi_create_double(env, number, &value));
  return value;
}

inline napi_value toValue(napi_env env, const std::string& text) {
  napi_value value;
  check(napi_create_string_utf8(env, text.data(), text.size(), &value));
  return value;
}

// The error gets Node's negative `errno`, where the system gave one.
inline napi_value toError(napi_env env, const std::exception& error) {
  napi_value value;
  napi_create_error(env, nullptr, toValue(env, error.what()), &value);
  const auto* failure = dynamic_cast<const Failure*>(&error);
  if (failure && failure->number) napi_set_named_property(env, value, "errno", toValue(env, -failure->number));
  return value;
}

template <typename T>
void dropShared(napi_env, void*, void* hint) {
  delete static_cast<std::shared_ptr<T>*>(hint);
}

template <typename T>
napi_value toHandle(napi_env env, std::shared_ptr<T> shared) {
  auto* held = new std::shared_ptr<T>(std::move(shared));
  napi_value value;
  check(napi_create_external(env, held, dropShared<T>, held, &value));
  return value;
}

// The arguments of one call from JavaScript.
struct Call {
  napi_env env;
  napi_value args[8];

  uint64_t unsignedAt(size_t i) const {
    int64_t number;
    check(napi_get_value_int64(env, args[i], &number));
    require(number >= 0);
    return number;
  }

  std::string text(size_t i) const {
    size_t length;
    check(napi_get_value_string_utf8(env, args[i], nullptr, 0, &length));
    std::string text(length, '\0');
    check(napi_get_value_string_utf8(env, args[i], text.data(), length + 1, nullptr));
    return text;
  }

  template <typename T>
  const std::shared_ptr<T>& handle(size_t i) const {
    void* held;
    check(napi_get_value_external(env, args[i], &held));
    return *static_cast<std::shared_ptr<T>*>(held);
  }
};

template <napi_value (*function)(const Call&)>
napi_value exported(napi_env env, napi_callback_info info) {
  Call call{env, {}};
  size_t count = std::size(call.args);
  napi_get_cb_info(env, info, &count, call.args, nullptr, nullptr);
  try {
    return function(call);
  } catch (const std::exception& error) {
    napi_throw(env, toError(env, error));
    return nullptr;
  }
}

// Makes a promise's value, back on JavaScript's thread.
using Finish = std::function<napi_value(napi_env)>;

// Runs `work` on Node's thread pool, for calls that can block on a mount.
inline napi_value promiseOf(napi_env env, std::function<Finish()> work) {
  struct Task {
    std::function<Finish()> work;
    Finish finish;
    napi_deferred deferred;
    napi_async_work handle;
  };
  auto* task = new Task{std::move(work), nullptr, nullptr, nullptr};
  const auto execute = [](napi_env, void* data) {
    auto* task = static_cast<Task*>(data);
    try {
      task->finish = task->work();
    } catch (...) {
      task->finish = [error = std::current_exception()](napi_env) -> napi_value { std::rethrow_exception(error); };
    }
  };
  const auto complete = [](napi_env env, napi_status, void* data) {
    const std::unique_ptr<Task> task(static_cast<Task*>(data));
    try {
      napi_value value = task->finish ? task->finish(env) : nullptr;
      if (!value) napi_get_undefined(env, &value);
      napi_resolve_deferred(env, task->deferred, value);
    } catch (const std::exception& error) {
      napi_reject_deferred(env, task->deferred, toError(env, error));
    }
    napi_delete_async_work(env, task->handle);
  };
  napi_value promise;
  check(napi_create_promise(env, &task->deferred, &promise));
  check(napi_create_async_work(env, nullptr, toValue(env, "llmkit-storage"), execute, complete, task, &task->handle));
  check(napi_queue_async_work(env, task->handle));
  return promise;
}

}  // namespace llmkit
