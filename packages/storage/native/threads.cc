// The threads engine, and the content workers. Each of many threads makes one blocking call at a time.
#include "content.h"
#include "engines.h"

namespace llmkit {
namespace {

template <typename Perform>
Allocator startWorkers(Queue& queue, size_t count, Perform perform) {
  for (size_t i = 0; i < count; i++) {
    queue.spawn([perform](Queue& queue) {
      for (std::vector<Request> taken; queue.take(taken, 1); taken.clear()) {
        const int64_t result = perform(taken[0]);
        const Completion completion = taken[0].finished(result, nowMs());
        queue.finish(&completion, 1);
      }
    });
  }
  return mapRegion;
}

}  // namespace

Allocator startThreads(Queue& queue, const EngineOptions& options) {
  auto file = std::make_shared<Descriptor>(options.fd);
  return startWorkers(queue, options.jobs * options.entries, [file](const Request& request) -> int64_t {
    const auto offset = static_cast<off_t>(request.argument);
    for (;;) {
      const ssize_t moved = request.op == Op::Read ? pread(file->fd(), request.data, request.length, offset)
                                                   : pwrite(file->fd(), request.data, request.length, offset);
      if (moved >= 0) return moved;
      if (errno != EINTR) return -errno;
    }
  });
}

Allocator startContent(Queue& queue, const EngineOptions& options) {
  return startWorkers(queue, options.jobs, [](const Request& request) {
    return workOnContent(request.op, request.data, request.length, request.argument);
  });
}

}  // namespace llmkit
