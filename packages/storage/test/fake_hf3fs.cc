// For tests only: 3FS's USRBIO calls over an ordinary folder, with their documented quirks. It aborts on a misuse
// that 3FS would not report. A "mount" is a folder that holds 3fs-virt/, and 3fs-virt/faults lists name-value pairs.
// What a test cannot see otherwise is added to 3fs-virt/events, one a line.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "../native/usrbio_abi.h"

using namespace llmkit::usrbio;
namespace fs = std::filesystem;

namespace {

void insist(bool condition, const char* rule) {
  if (condition) return;
  fprintf(stderr, "fake hf3fs: %s\n", rule);
  abort();
}

using Faults = std::map<std::string, long>;

Faults faultsOf(const fs::path& mount) {
  Faults faults;
  std::ifstream file(mount / "3fs-virt/faults");
  for (std::string name; file >> name;) file >> faults[name];
  return faults;
}

void record(const fs::path& mount, const std::string& event) {
  std::ofstream(mount / "3fs-virt/events", std::ios::app) << event + "\n";
}

// 3FS's library sizes a table by this limit when it is loaded.
const rlim_t descriptorLimitAtLoad = [] {
  rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_max;
}();

fs::path mountOf(const fs::path& path) {
  // Throws on a missing path, as 3FS does.
  for (fs::path folder = fs::canonical(path); folder != "/"; folder = folder.parent_path()) {
    if (fs::is_directory(folder / "3fs-virt")) return folder;
  }
  return {};
}

struct Io {
  char* data;
  int fd;
  off_t offset;
  size_t length;
  const void* userdata;
};

using Clock = std::chrono::system_clock;

// With a depth of 0, 3FS's daemon takes all that has been submitted as one batch.
struct Batch {
  std::vector<Io> ios;
  long endedBefore;
  Clock::time_point slowUntil{};
  bool isDone = false;
};

struct Ring {
  fs::path mount;
  Faults faults;
  size_t capacity;
  // A request holds a slot until its result is collected.
  size_t slotsInUse = 0;
  // It holds a place in the submission queue until its batch and all older ones have ended.
  size_t queueLength = 0;
  long endedCount = 0;
  std::mutex mutex;
  std::condition_variable submitted;
  std::vector<Io> prepared;
  std::deque<Batch> batches;
  std::deque<Cqe> results;
  std::thread::id preparer, waiter;
};

std::mutex registryMutex;
std::set<int> registered;

bool isRegistered(int fd) {
  std::lock_guard lock(registryMutex);
  return registered.count(fd);
}

void insistOneThread(std::thread::id& owner) {
  if (owner == std::thread::id()) owner = std::this_thread::get_id();
  insist(owner == std::this_thread::get_id(), "a ring has one preparing thread and one waiting thread");
}

// `at` picks the offset that a fault hits, and `after` how many of a ring's requests go well first.
bool hits(Faults& faults, const char* name, const Io& io) {
  return faults.count(name) && faults["after"] <= 0 && (!faults.count("at") || faults["at"] == io.offset);
}

int64_t perform(Faults& faults, bool read, const Io& io) {
  const size_t length = faults["short"] ? std::min<size_t>(io.length, faults["short"]) : io.length;
  if (!read) {
    if (hits(faults, "write-errno", io)) return -faults["write-errno"];
    if (hits(faults, "lose-write", io)) return length;
    const ssize_t moved = pwrite(io.fd, io.data, hits(faults, "tear", io) ? length / 2 : length, io.offset);
    return moved < 0 ? -errno : length;
  }
  if (hits(faults, "read-errno", io)) return -faults["read-errno"];
  if (hits(faults, "lose-read", io)) return length;
  if (hits(faults, "hole", io)) return 0;
  const ssize_t moved = pread(io.fd, io.data, length, hits(faults, "misplace", io) ? faults["misplace"] : io.offset);
  if (hits(faults, "flip", io)) io.data[faults["flip"]] ^= 1;
  return moved < 0 ? -errno : moved;
}

// A slow batch ends after `slow-ms`, or sooner once `slow-until` other requests have overtaken it.
bool canEnd(Ring& ring, const Batch& batch) {
  if (batch.isDone || hits(ring.faults, "hang", batch.ios[0])) return false;
  return Clock::now() >= batch.slowUntil || ring.endedCount - batch.endedBefore >= ring.faults["slow-until"];
}

// Ends the oldest batch that can end. Its results appear together, and the tail passes only finished batches.
void endOneBatch(Ring& ring, bool read) {
  const auto isReady = [&](const Batch& batch) { return canEnd(ring, batch); };
  const auto batch = std::find_if(ring.batches.begin(), ring.batches.end(), isReady);
  if (batch == ring.batches.end()) return;
  for (const Io& io : batch->ios) {
    usleep(ring.faults["delay-us"]);
    ring.results.push_back({0, 0, perform(ring.faults, read, io), io.userdata});
    ring.faults["after"]--;
    ring.endedCount++;
  }
  batch->isDone = true;
  for (; !ring.batches.empty() && ring.batches.front().isDone; ring.batches.pop_front()) {
    ring.queueLength -= ring.batches.front().ios.size();
  }
}

}  // namespace

extern "C" {

int hf3fs_extract_mount_point(char* out, int capacity, const char* path) {
  const std::string mount = mountOf(path);
  if (mount.empty()) return -1;
  if (static_cast<int>(mount.size()) < capacity) strcpy(out, mount.c_str());
  return mount.size() + 1;
}

int hf3fs_iovcreate(Iov* iov, const char* mount, size_t size, size_t blockSize, int) {
  insist(blockSize <= size, "the block size is above the size");
  if (const long error = faultsOf(mount)["iovcreate-errno"]) return -error;
  static std::atomic<int> count;
  auto* name = new std::string("/llmkit-fake-iov-" + std::to_string(getpid()) + "-" + std::to_string(count++));
  const int fd = shm_open(name->c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
  insist(fd >= 0 && ftruncate(fd, size) == 0, "no shared memory");
  *iov = {};
  iov->base = static_cast<uint8_t*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
  iov->handle = name;
  iov->size = size;
  close(fd);
  return 0;
}

void hf3fs_iovunlink(Iov* iov) { shm_unlink(static_cast<std::string*>(iov->handle)->c_str()); }

void hf3fs_iovdestroy(Iov* iov) {
  hf3fs_iovunlink(iov);
  munmap(iov->base, iov->size);
  delete static_cast<std::string*>(iov->handle);
}

int hf3fs_iorcreate4(Ior* ior, const char* mount, int entries, bool forRead, int depth, int, int, uint64_t) {
  insist(depth <= 0, "a positive depth hangs on a batch that is not full");
  Faults faults = faultsOf(mount);
  if (faults["iorcreate-errno"]) {
    fprintf(stderr, "fake hf3fs: failed to register the ring\n");
    return -faults["iorcreate-errno"];
  }
  if (faults["log"]) fprintf(stderr, "fake hf3fs: a warning\n");
  auto* ring = new Ring;
  ring->mount = mount;
  ring->capacity = faults["ring"] ? faults["ring"] : entries;
  ring->faults = faults;
  *ior = {};
  ior->handle = ring;
  ior->forRead = forRead;
  return 0;
}

void hf3fs_iordestroy(Ior* ior) {
  auto* ring = static_cast<Ring*>(ior->handle);
  insist(ring->slotsInUse == 0, "a ring was destroyed with requests in it");
  delete ring;
}

// Success is zero or negative, and an errno is positive.
int hf3fs_reg_fd(int fd, uint64_t) {
  const fs::path mount = mountOf("/proc/self/fd/" + std::to_string(fd));
  record(mount, "descriptors " + std::to_string(descriptorLimitAtLoad));
  if (const long error = faultsOf(mount)["reg-errno"]) return error;
  std::lock_guard lock(registryMutex);
  return registered.insert(fd).second ? -(fd + 1) : EINVAL;
}

void hf3fs_dereg_fd(int fd) {
  insist(fcntl(fd, F_GETFD) >= 0, "a file was closed while it was registered");
  std::lock_guard lock(registryMutex);
  registered.erase(fd);
}

int hf3fs_prep_io(const Ior* ior, const Iov* iov, bool read, void* data, int fd, size_t offset, uint64_t length,
                  const void* userdata) {
  const auto* start = static_cast<uint8_t*>(data);
  if (read != ior->forRead || length == 0 || start < iov->base || start + length > iov->base + iov->size) return -EINVAL;
  if (!isRegistered(fd)) return -EBADF;
  Ring& ring = *static_cast<Ring*>(ior->handle);
  std::lock_guard lock(ring.mutex);
  insistOneThread(ring.preparer);
  if (ring.slotsInUse >= ring.capacity) return -EAGAIN;
  if (ring.queueLength >= ring.capacity) {
    record(ring.mount, "blocked");
    return -EAGAIN;
  }
  ring.slotsInUse++;
  ring.queueLength++;
  ring.prepared.push_back({static_cast<char*>(data), fd, static_cast<off_t>(offset), length, userdata});
  return ring.prepared.size() - 1;
}

int hf3fs_submit_ios(const Ior* ior) {
  Ring& ring = *static_cast<Ring*>(ior->handle);
  std::lock_guard lock(ring.mutex);
  if (ring.prepared.empty()) return 0;
  // The results come last first, so that a caller who relies on their order is caught.
  Batch batch{{ring.prepared.rbegin(), ring.prepared.rend()}, ring.endedCount};
  ring.prepared.clear();
  if (hits(ring.faults, "slow-ms", batch.ios[0])) {
    batch.slowUntil = Clock::now() + std::chrono::milliseconds(ring.faults["slow-ms"]);
    record(ring.mount, "slow");
  }
  ring.batches.push_back(std::move(batch));
  ring.submitted.notify_all();
  return 0;
}

int hf3fs_wait_for_ios(const Ior* ior, Cqe* cqes, int capacity, int, const timespec* deadline) {
  using namespace std::chrono;
  Ring& ring = *static_cast<Ring*>(ior->handle);
  std::unique_lock lock(ring.mutex);
  insistOneThread(ring.waiter);
  insist(deadline && deadline->tv_sec >= time(nullptr) - 60, "the deadline must be an absolute CLOCK_REALTIME time");
  const system_clock::time_point until(seconds(deadline->tv_sec) + nanoseconds(deadline->tv_nsec));
  while (ring.results.empty()) {
    endOneBatch(ring, ior->forRead);
    if (!ring.results.empty()) break;
    if (Clock::now() >= until) return 0;
    ring.submitted.wait_for(lock, milliseconds(10));
  }
  // Fewer than are ready, as 3FS may give.
  int count = 0;
  for (; count < std::min(capacity, 2) && !ring.results.empty(); count++) {
    cqes[count] = ring.results.front();
    ring.results.pop_front();
    ring.slotsInUse--;
  }
  return count;
}
}
