// The engine for USRBIO, 3FS's own API. Each job has a ring for each direction, one thread that prepares requests,
// and one that waits on each ring, since a wait cannot be woken for new work.
#include <dlfcn.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <numeric>

#include "engines.h"
#include "usrbio_abi.h"

namespace llmkit {
namespace {

using namespace usrbio;
using namespace std::chrono_literals;

constexpr int kAnyNumaNode = -1;
// A request keeps its place in a ring until every older batch has ended, so one slow batch blocks a ring that has
// only a place for each request in flight. src/engines/usrbio.ts counts the rings' memory with the same factor.
constexpr size_t kRingPlacesPerEntry = 64;
// Linux's own default for the most descriptors that a process may have.
constexpr rlim_t kMaxDescriptors = 1 << 20;

void check(int result, const char* call) {
  if (result < 0) throw Failure(call, -result);
}

// On loading, the library takes 8 bytes for each descriptor that the hard limit allows. Some containers allow 2^30.
void capDescriptorLimit() {
  rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_max <= kMaxDescriptors) return;
  limit.rlim_max = kMaxDescriptors;
  limit.rlim_cur = std::min(limit.rlim_cur, kMaxDescriptors);
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) throw Failure("setrlimit", errno);
}

// The library stays loaded, since its buffers can outlive a client.
struct Mount : Functions<> {
  explicit Mount(const EngineOptions& options) {
    capDescriptorLimit();
    void* library = dlopen(options.library.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library) throw Failure(std::string("dlopen: ") + dlerror(), 0);
#define LOAD(name)                                                          \
  name = reinterpret_cast<decltype(name)>(dlsym(library, "hf3fs_" #name)); \
  if (!name) throw Failure("dlopen: " + options.library + " has no hf3fs_" #name, 0);
    LLMKIT_USRBIO_FUNCTIONS(LOAD)
    // The library throws on a path that does not exist.
    if (access(options.path.c_str(), F_OK) != 0) throw Failure("access", errno);
    const int length = extract_mount_point(point, sizeof point, options.path.c_str());
    if (length < 0) throw Failure("hf3fs_extract_mount_point", ENODEV);
    if (length > static_cast<int>(sizeof point)) throw Failure("hf3fs_extract_mount_point", ENAMETOOLONG);
  }
  char point[kMountBytes];
};

struct SharedRegion : Region {
  SharedRegion(const Mount& mount, size_t bytes) : destroy(mount.iovdestroy) {
    check(mount.iovcreate(&iov, mount.point, bytes, 0, kAnyNumaNode), "hf3fs_iovcreate");
    // The name is removed at once, so that a crash leaves nothing in /dev/shm.
    mount.iovunlink(&iov);
    data = reinterpret_cast<char*>(iov.base);
    size = bytes;
    memset(data, 0, size);
  }
  ~SharedRegion() override { destroy(&iov); }
  void (*destroy)(Iov*);
  Iov iov{};
};

struct File : Descriptor {
  File(const Mount& mount, int callers) : Descriptor(callers), api(mount) {
    if (const int result = api.reg_fd(fd(), 0); result > 0) throw Failure("hf3fs_reg_fd", result);
  }
  ~File() { api.dereg_fd(fd()); }
  const Mount api;
};

struct Ring {
  Ring(const Mount& api, size_t entries, bool forRead) : api(api) {
    const int places = static_cast<int>(entries * kRingPlacesPerEntry);
    // With a depth of 0, as SGLang has it, the daemon runs all that waits as one batch, whose requests end together.
    check(api.iorcreate4(&ior, api.point, places, forRead, 0, 0, kAnyNumaNode, 0), "hf3fs_iorcreate4");
  }
  Ring(const Ring&) = delete;
  ~Ring() { api.iordestroy(&ior); }
  const Mount& api;
  Ior ior{};
  size_t inFlight = 0;
  std::condition_variable busy;
};

class RingJob {
 public:
  RingJob(std::shared_ptr<File> file, size_t entries)
      : file_(std::move(file)), reads_(file_->api, entries, true), writes_(file_->api, entries, false),
        inFlight_(entries), freeSlots_(entries) {
    std::iota(freeSlots_.begin(), freeSlots_.end(), 0);
  }

  void prepareAll(Queue& queue) {
    for (std::vector<Request> taken; queue.take(taken, waitForRoom()); taken.clear()) {
      bool hasReads = false;
      bool hasWrites = false;
      for (Request& request : taken) {
        if (request.op == Op::Read) hasReads = true;
        else hasWrites = true;
        prepare(queue, std::move(request));
      }
      // The daemon looks at a ring only when it is told to. Submitting fails only for a ring that was never made.
      if (hasWrites) file_->api.submit_ios(&writes_.ior);
      if (hasReads) file_->api.submit_ios(&reads_.ior);
    }
    std::lock_guard lock(mutex_);
    ended_ = true;
    reads_.busy.notify_one();
    writes_.busy.notify_one();
  }

  void waitForAll(Queue& queue, bool read) {
    Ring& ring = read ? reads_ : writes_;
    std::vector<Cqe> cqes(inFlight_.size());
    while (waitForWork(ring)) {
      timespec deadline;
      clock_gettime(CLOCK_REALTIME, &deadline);
      deadline.tv_sec++;
      const int count = file_->api.wait_for_ios(&ring.ior, cqes.data(), static_cast<int>(cqes.size()), 1, &deadline);
      // Nothing can be cancelled, so requests stay in flight after an error, until the client's deadline.
      if (count < 0) usleep(1000);
      for (int i = 0; i < count; i++) {
        finish(queue, ring, static_cast<const Request*>(cqes[i].userdata) - inFlight_.data(), cqes[i].result);
      }
    }
  }

 private:
  size_t waitForRoom() {
    std::unique_lock lock(mutex_);
    room_.wait(lock, [&] { return !freeSlots_.empty(); });
    return freeSlots_.size();
  }

  bool waitForWork(Ring& ring) {
    std::unique_lock lock(mutex_);
    ring.busy.wait(lock, [&] { return ended_ || ring.inFlight > 0; });
    return ring.inFlight > 0;
  }

  void prepare(Queue& queue, Request taken) {
    Ring& ring = taken.op == Op::Read ? reads_ : writes_;
    std::unique_lock lock(mutex_);
    const size_t slot = freeSlots_.back();
    freeSlots_.pop_back();
    Request& request = inFlight_[slot] = std::move(taken);
    const auto* region = dynamic_cast<const SharedRegion*>(request.region.get());
    int result = -EFAULT;
    while (region) {
      // Waiting for a blocked ring is no part of the latency, and so lowers the depth that is reported.
      request.startedMs = nowMs();
      result = file_->api.prep_io(&ring.ior, &region->iov, &ring == &reads_, request.data, file_->fd(),
                                  request.argument, request.length, &request);
      if (result != -EAGAIN) break;
      file_->api.submit_ios(&writes_.ior);
      file_->api.submit_ios(&reads_.ior);
      room_.wait_for(lock, 1ms);
    }
    ring.inFlight++;
    if (result >= 0) return ring.busy.notify_one();
    lock.unlock();
    finish(queue, ring, slot, result);
  }

  void finish(Queue& queue, Ring& ring, size_t slot, int64_t result) {
    // The clock is read before the slot is free, so that this latency cannot overlap the next request's.
    const double endedMs = nowMs();
    std::unique_lock lock(mutex_);
    const Request request = std::move(inFlight_[slot]);
    freeSlots_.push_back(slot);
    ring.inFlight--;
    lock.unlock();
    room_.notify_one();
    const Completion completion = request.finished(result, endedMs);
    queue.finish(&completion, 1);
  }

  std::shared_ptr<File> file_;
  Ring reads_, writes_;
  std::mutex mutex_;
  std::condition_variable room_;
  std::vector<Request> inFlight_;
  std::vector<size_t> freeSlots_;
  bool ended_ = false;
};

}  // namespace

Allocator startUsrbio(Queue& queue, const EngineOptions& options) {
  const Mount mount(options);
  auto file = std::make_shared<File>(mount, options.fd);
  for (size_t i = 0; i < options.jobs; i++) {
    auto job = std::make_shared<RingJob>(file, options.entries);
    // This thread starts first, since it is the one that ends the other two.
    queue.spawn([job](Queue& queue) { job->prepareAll(queue); });
    for (const bool read : {true, false}) queue.spawn([job, read](Queue& queue) { job->waitForAll(queue, read); });
  }
  return [mount](size_t bytes) { return std::make_shared<SharedRegion>(mount, bytes); };
}

}  // namespace llmkit
