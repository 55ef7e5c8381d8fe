// One io_uring and one thread for each job. It makes the two system calls itself, so that building needs no
// liburing. Submitting can block while the device's queue is full, so JavaScript's thread never does it.
#include "engines.h"

#if __has_include(<linux/io_uring.h>)
#include <linux/io_uring.h>
#endif

#ifdef IORING_FEAT_RW_CUR_POS

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <future>
#include <numeric>

namespace llmkit {
namespace {

// SINGLE_ISSUER and DEFER_TASKRUN, from Linux 6.1: completions wait for our call and interrupt nothing.
constexpr unsigned kQuietFlags = 1 << 12 | 1 << 13;
// Past this much, look for completions before submitting more, or their latency would include the submitting.
constexpr size_t kBytesPerSubmit = 1 << 20;
// A batch may have one more request for each this many that are in flight.
constexpr size_t kInFlightPerBatched = 32;
constexpr uint64_t kBellTag = UINT64_MAX;

int setUp(unsigned entries, io_uring_params& params) {
  for (const unsigned flags : {kQuietFlags, 0u}) {
    params = {};
    params.flags = flags;
    const int fd = static_cast<int>(syscall(__NR_io_uring_setup, entries, &params));
    if (fd >= 0 || errno != EINVAL) return fd;
  }
  return -1;
}

class Mapped {
 public:
  Mapped(int fd, off_t offset, size_t length)
      : length_(length), start_(mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, offset)) {
    if (start_ == MAP_FAILED) throw Failure("io_uring mmap", errno);
  }
  Mapped(const Mapped&) = delete;
  ~Mapped() { munmap(start_, length_); }

  template <typename T = unsigned>
  T* at(size_t offset) const {
    return reinterpret_cast<T*>(static_cast<char*>(start_) + offset);
  }

 private:
  size_t length_;
  void* start_;
};

class Ring {
 public:
  explicit Ring(unsigned entries)
      : ring_(setUp(entries, params_), "io_uring_setup"),
        sq_(ring_.fd(), IORING_OFF_SQ_RING, params_.sq_off.array + params_.sq_entries * sizeof(unsigned)),
        cq_(ring_.fd(), IORING_OFF_CQ_RING, params_.cq_off.cqes + params_.cq_entries * sizeof(io_uring_cqe)),
        sqes_(ring_.fd(), IORING_OFF_SQES, params_.sq_entries * sizeof(io_uring_sqe)) {
    // Plain reads and writes came with this feature, in Linux 5.6.
    if (!(params_.features & IORING_FEAT_RW_CUR_POS)) throw Failure("io_uring_setup", ENOSYS);
    std::iota(sq_.at(params_.sq_off.array), sq_.at(params_.sq_off.array) + params_.sq_entries, 0u);
    // A sandbox can allow one call and refuse the other.
    if (const int error = enter(0)) throw Failure("io_uring_enter", error);
  }

  io_uring_sqe& next() { return sqes_.at<io_uring_sqe>(0)[tail_++ & (params_.sq_entries - 1)] = {}; }

  // Submits what `next` gave, and waits for `wanted` completions. Returns a lasting errno, or 0.
  int enter(unsigned wanted) {
    __atomic_store_n(sq_.at(params_.sq_off.tail), tail_, __ATOMIC_RELEASE);
    const unsigned count = tail_ - __atomic_load_n(sq_.at(params_.sq_off.head), __ATOMIC_ACQUIRE);
    if (syscall(__NR_io_uring_enter, ring_.fd(), count, wanted, IORING_ENTER_GETEVENTS, nullptr, 0) >= 0) return 0;
    return errno == EINTR || errno == EAGAIN || errno == EBUSY ? 0 : errno;
  }

  template <typename Handle>
  void reap(Handle handle) {
    unsigned head = *cq_.at(params_.cq_off.head);
    for (const unsigned tail = __atomic_load_n(cq_.at(params_.cq_off.tail), __ATOMIC_ACQUIRE); head != tail; head++) {
      handle(cq_.at<io_uring_cqe>(params_.cq_off.cqes)[head & (params_.cq_entries - 1)]);
    }
    __atomic_store_n(cq_.at(params_.cq_off.head), head, __ATOMIC_RELEASE);
  }

 private:
  io_uring_params params_;
  Descriptor ring_;
  Mapped sq_, cq_, sqes_;
  unsigned tail_ = 0;
};

struct EventBell final : Bell {
  void ring() override { eventfd_write(event.fd(), 1); }
  Descriptor event{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"};
};

class RingJob {
 public:
  RingJob(int fd, size_t entries) : fd_(fd), ring_(entries + 1), inFlight_(entries), freeSlots_(entries) {
    std::iota(freeSlots_.begin(), freeSlots_.end(), 0);
  }

  void run(Queue& queue) {
    std::vector<Request> taken;
    std::vector<Completion> done;
    const std::shared_ptr<Bell> bell = bell_;
    listen();
    while (true) {
      taken.clear();
      done.clear();
      // The device sees none of a batch until all of it is prepared, so batches stay small beside what it has.
      const size_t busySlots = inFlight_.size() - freeSlots_.size();
      const size_t batch = std::min(freeSlots_.size(), 1 + busySlots / kInFlightPerBatched);
      const bool running = queue.take(taken, batch, kBytesPerSubmit, bell);
      if (!running && busySlots == 0) return;
      size_t bytes = 0;
      for (Request& request : taken) {
        bytes += request.length;
        prepare(std::move(request));
      }
      const bool mayTakeMore = (taken.size() == batch || bytes >= kBytesPerSubmit) && !freeSlots_.empty();
      if (const int error = ring_.enter(mayTakeMore ? 0 : 1)) return failFromNowOn(queue, error);
      const double now = nowMs();
      ring_.reap([&](const io_uring_cqe& cqe) {
        if (cqe.user_data == kBellTag) return listen();
        done.push_back(inFlight_[cqe.user_data].finished(cqe.res, now));
        inFlight_[cqe.user_data].region.reset();
        freeSlots_.push_back(cqe.user_data);
      });
      queue.finish(done.data(), done.size());
    }
  }

 private:
  // Makes the ring report the bell, so that new requests end a wait for completions.
  void listen() {
    eventfd_t rings;
    eventfd_read(bell_->event.fd(), &rings);
    io_uring_sqe& sqe = ring_.next();
    sqe.opcode = IORING_OP_POLL_ADD;
    sqe.fd = bell_->event.fd();
    sqe.poll_events = POLLIN;
    sqe.user_data = kBellTag;
  }

  void prepare(Request request) {
    io_uring_sqe& sqe = ring_.next();
    sqe.opcode = request.op == Op::Read ? IORING_OP_READ : IORING_OP_WRITE;
    sqe.fd = fd_;
    sqe.off = request.argument;
    sqe.addr = reinterpret_cast<uintptr_t>(request.data);
    sqe.len = static_cast<uint32_t>(request.length);
    sqe.user_data = freeSlots_.back();
    inFlight_[freeSlots_.back()] = std::move(request);
    freeSlots_.pop_back();
  }

  // Answers the requests in flight, and every later one, with the error of a ring that no longer works.
  void failFromNowOn(Queue& queue, int error) {
    std::vector<Request> failed;
    for (const Request& request : inFlight_) {
      // A free slot has no region.
      if (request.region) failed.push_back(request);
    }
    do {
      for (const Request& request : failed) {
        const Completion completion = request.finished(-error, nowMs());
        queue.finish(&completion, 1);
      }
      failed.clear();
    } while (queue.take(failed, 1));
  }

  int fd_;
  std::shared_ptr<EventBell> bell_ = std::make_shared<EventBell>();
  Ring ring_;
  std::vector<Request> inFlight_;
  std::vector<size_t> freeSlots_;
};

}  // namespace

Allocator startUring(Queue& queue, const EngineOptions& options) {
  auto file = std::make_shared<Descriptor>(options.fd);
  for (size_t i = 0; i < options.jobs; i++) {
    // A ring belongs to the thread that made it.
    auto started = std::make_shared<std::promise<void>>();
    auto outcome = started->get_future();
    queue.spawn([file, started, entries = options.entries](Queue& queue) {
      std::unique_ptr<RingJob> job;
      try {
        job = std::make_unique<RingJob>(file->fd(), entries);
      } catch (...) {
        return started->set_exception(std::current_exception());
      }
      started->set_value();
      job->run(queue);
    });
    outcome.get();
  }
  return mapRegion;
}

}  // namespace llmkit

#else

llmkit::Allocator llmkit::startUring(Queue&, const EngineOptions&) { throw Failure("io_uring_setup", ENOSYS); }

#endif
