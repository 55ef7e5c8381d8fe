// The addon's functions. src/engines/addon.ts declares and describes them.
#include <dlfcn.h>

#include <cstring>
#include <map>

#include "binding.h"
#include "content.h"
#include "engines.h"
#include "page_files.h"

namespace llmkit {
namespace {

struct Engine {
  std::shared_ptr<Queue> queue = std::make_shared<Queue>();
  Allocator allocate;
  std::vector<Request> staged;
  // The listener is null once it is released, or once its environment has ended.
  napi_threadsafe_function listener = nullptr;

  void stop() {
    listener = nullptr;
    queue->setListener(nullptr);
    queue->stop();
  }
};

void deliver(napi_env env, napi_value callback, void* context, void*) {
  if (!env) return;
  const auto completions = (*static_cast<std::shared_ptr<Engine>*>(context))->queue->collect();
  const size_t bytes = completions.size() * sizeof(Completion);
  void* data;
  napi_value buffer, nothing;
  if (bytes == 0 || napi_create_arraybuffer(env, bytes, &data, &buffer) != napi_ok) return;
  memcpy(data, completions.data(), bytes);
  napi_get_undefined(env, &nothing);
  napi_call_function(env, nothing, callback, 1, &buffer, nullptr);
}

napi_value create(const Call& call) {
  auto engine = std::make_shared<Engine>();
  auto* held = new std::shared_ptr<Engine>(engine);
  const auto finalize = [](napi_env, void* data, void*) {
    const std::unique_ptr<std::shared_ptr<Engine>> held(static_cast<std::shared_ptr<Engine>*>(data));
    (*held)->stop();
  };
  check(napi_create_threadsafe_function(call.env, call.args[0], nullptr, toValue(call.env, "llmkit-storage"), 0, 1,
                                        held, finalize, held, deliver, &engine->listener));
  check(napi_unref_threadsafe_function(call.env, engine->listener));
  engine->queue->setListener(
      [listener = engine->listener] { napi_call_threadsafe_function(listener, nullptr, napi_tsfn_nonblocking); });
  return toHandle(call.env, engine);
}

napi_value start(const Call& call) {
  static const std::map<std::string, Allocator (*)(Queue&, const EngineOptions&)> kinds = {
      {"io_uring", startUring}, {"threads", startThreads}, {"usrbio", startUsrbio}, {"content", startContent},
      {"page_files", startPageFiles}};
  EngineOptions options;
  options.fd = static_cast<int>(call.unsignedAt(2));
  options.jobs = call.unsignedAt(3);
  options.entries = call.unsignedAt(4);
  options.path = call.text(5);
  options.library = call.text(6);
  return promiseOf(call.env, [engine = call.handle<Engine>(0), begin = kinds.at(call.text(1)), options]() -> Finish {
    engine->allocate = begin(*engine->queue, options);
    return nullptr;
  });
}

napi_value allocate(const Call& call) {
  return promiseOf(call.env, [allocate = call.handle<Engine>(0)->allocate, bytes = call.unsignedAt(1)]() -> Finish {
    return [region = allocate(bytes)](napi_env env) {
      napi_value buffer, pair;
      auto* held = new std::shared_ptr<Region>(region);
      const auto status =
          napi_create_external_arraybuffer(env, region->data, region->size, dropShared<Region>, held, &buffer);
      // A worker that is being terminated refuses before Node has taken the finaliser.
      if (status == napi_pending_exception || status == napi_cannot_run_js) delete held;
      check(status);
      check(napi_create_array(env, &pair));
      check(napi_set_element(env, pair, 0, buffer));
      check(napi_set_element(env, pair, 1, toHandle(env, region)));
      return pair;
    };
  });
}

// Joins the two halves in which JavaScript passes a 64-bit offset or key.
uint64_t argumentAt(const Call& call, size_t i) { return call.unsignedAt(i) + (call.unsignedAt(i + 1) << 32); }

Op opAt(const Call& call, size_t i, size_t length) {
  const auto op = static_cast<Op>(call.unsignedAt(i));
  if (op == Op::Fill || op == Op::Verify || op == Op::VerifyAndEvict) require(length >= kKeyBytes);
  if (op == Op::Checksum) require(canChecksum());
  return op;
}

napi_value stage(const Call& call) {
  const auto& region = call.handle<Region>(3);
  const size_t start = call.unsignedAt(4);
  const size_t length = call.unsignedAt(5);
  require(start <= region->size && length <= region->size - start);
  call.handle<Engine>(0)->staged.push_back({static_cast<double>(call.unsignedAt(1)), opAt(call, 2, length), region,
                                            region->data + start, length, argumentAt(call, 6), 0});
  return nullptr;
}

napi_value submit(const Call& call) {
  Engine& engine = *call.handle<Engine>(0);
  engine.queue->add(engine.staged);
  return nullptr;
}

napi_value keepAlive(const Call& call) {
  if (const auto listener = call.handle<Engine>(0)->listener) {
    if (call.unsignedAt(1)) check(napi_ref_threadsafe_function(call.env, listener));
    else check(napi_unref_threadsafe_function(call.env, listener));
  }
  return nullptr;
}

napi_value nudge(const Call& call) {
  call.handle<Engine>(0)->queue->nudge();
  return nullptr;
}

napi_value stop(const Call& call) {
  Engine& engine = *call.handle<Engine>(0);
  const auto listener = engine.listener;
  engine.stop();
  if (listener) napi_release_threadsafe_function(listener, napi_tsfn_release);
  return nullptr;
}

napi_value join(const Call& call) {
  return promiseOf(call.env, [queue = call.handle<Engine>(0)->queue]() -> Finish {
    queue->join();
    return nullptr;
  });
}

napi_value work(const Call& call) {
  napi_typedarray_type type;
  size_t length;
  void* data;
  check(napi_get_typedarray_info(call.env, call.args[1], &type, &length, &data, nullptr, nullptr));
  require(type == napi_uint8_array);
  return toValue(call.env, workOnContent(opAt(call, 0, length), static_cast<char*>(data), length, argumentAt(call, 2)));
}

napi_value preallocate(const Call& call) {
  return promiseOf(call.env, [fd = static_cast<int>(call.unsignedAt(0)), bytes = call.unsignedAt(1)]() -> Finish {
#ifdef __linux__
    // This avoids posix_fallocate, which would write to every block where the file system has no such call.
    if (fallocate(fd, 0, 0, static_cast<off_t>(bytes)) == 0) return nullptr;
    throw Failure("fallocate", errno);
#else
    throw Failure("fallocate", ENOTSUP);
#endif
  });
}

napi_value dropCache(const Call& call) {
  return promiseOf(call.env, [fd = static_cast<int>(call.unsignedAt(0))]() -> Finish {
#ifdef __linux__
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
#endif
    return nullptr;
  });
}

napi_value fileJob(const Call& call) {
  FileJob job;
  job.action = static_cast<FileAction>(call.unsignedAt(0));
  job.isDirect = call.unsignedAt(1);
  job.checksExistence = call.unsignedAt(2);
  job.path = call.text(3);
  job.temporaryPath = call.text(4);
  job.evictedPath = call.text(5);
  job.preallocates = call.unsignedAt(6);
  return toValue(call.env, static_cast<double>(postFileJob(std::move(job))));
}

napi_value hasChecksum(const Call& call) { return toValue(call.env, canChecksum()); }

}  // namespace
}  // namespace llmkit

NAPI_MODULE_INIT() {
  using namespace llmkit;
  // Node unloads an addon with the worker that loaded it, and our threads may still be in its code.
  Dl_info self;
  if (dladdr(reinterpret_cast<void*>(&nowMs), &self)) dlopen(self.dli_fname, RTLD_NOW | RTLD_NODELETE);
#define EXPORT(name) {#name, nullptr, exported<llmkit::name>, nullptr, nullptr, nullptr, napi_default, nullptr}
  const napi_property_descriptor functions[] = {
      EXPORT(create), EXPORT(start), EXPORT(allocate), EXPORT(stage),       EXPORT(submit),    EXPORT(keepAlive),
      EXPORT(stop),   EXPORT(join),  EXPORT(work),     EXPORT(preallocate), EXPORT(dropCache), EXPORT(hasChecksum),
      EXPORT(nudge),  EXPORT(fileJob)};
  napi_define_properties(env, exports, std::size(functions), functions);
  return exports;
}
