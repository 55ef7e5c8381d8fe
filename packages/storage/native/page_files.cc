// The workers for a file per page. One request is all the calls that a page needs, so JavaScript is woken once.
#include "page_files.h"

#include <sys/stat.h>

#include <cstdio>
#include <mutex>
#include <unordered_map>

namespace llmkit {
namespace {

#ifdef O_DIRECT
constexpr int kDirectFlag = O_DIRECT;
#else
constexpr int kDirectFlag = 0;
#endif

class JobBoard {
 public:
  uint64_t post(FileJob job) {
    std::lock_guard lock(mutex_);
    jobs_.emplace(nextTicket_, std::move(job));
    return nextTicket_++;
  }

  bool take(uint64_t ticket, FileJob& job) {
    std::lock_guard lock(mutex_);
    auto entry = jobs_.extract(ticket);
    if (entry) job = std::move(entry.mapped());
    return !entry.empty();
  }

 private:
  std::mutex mutex_;
  std::unordered_map<uint64_t, FileJob> jobs_;
  uint64_t nextTicket_ = 0;
};

// The board is never destroyed, because detached workers may outlive the static destructors.
JobBoard& board = *new JobBoard;

// The functions below give a count or a descriptor, or else a negative errno.
template <typename Call>
int64_t retryInterrupted(Call call) {
  for (;;) {
    const int64_t result = call();
    if (result >= 0) return result;
    if (errno != EINTR) return -errno;
  }
}

int openFile(const std::string& path, int flags) {
  return static_cast<int>(retryInterrupted([&] { return open(path.c_str(), flags | O_CLOEXEC, 0644); }));
}

int checkExists(const std::string& path) {
  struct stat status;
  return stat(path.c_str(), &status) == 0 ? 0 : -errno;
}

// Makes the folder that `path` lies in, and any that are missing above it.
int makeParent(const std::string& path) {
  const size_t slash = path.rfind('/');
  if (slash == 0 || slash == std::string::npos) return -ENOENT;
  const std::string parent = path.substr(0, slash);
  if (mkdir(parent.c_str(), 0755) == 0 || errno == EEXIST) return 0;
  if (errno != ENOENT) return -errno;
  if (const int failure = makeParent(parent)) return failure;
  return mkdir(parent.c_str(), 0755) == 0 || errno == EEXIST ? 0 : -errno;
}

// Moves the page and closes the file. A network file system may report a failed write only on closing.
int64_t moveAndClose(int fd, const Request& request, FileAction action) {
  int64_t total = 0;
  while (static_cast<size_t>(total) < request.length) {
    char* data = request.data + total;
    const size_t length = request.length - total;
    const int64_t moved =
        retryInterrupted([&] { return action == FileAction::Load ? read(fd, data, length) : write(fd, data, length); });
    if (moved < 0) total = moved;
    if (moved <= 0) break;
    total += moved;
  }
  const bool failedToClose = close(fd) != 0 && errno != EINTR;
  return failedToClose && total >= 0 ? -errno : total;
}

int64_t load(const FileJob& job, const Request& request) {
  if (job.checksExistence) {
    if (const int failure = checkExists(job.path)) return failure;
  }
  const int fd = openFile(job.path, O_RDONLY | (job.isDirect ? kDirectFlag : 0));
  return fd < 0 ? fd : moveAndClose(fd, request, job.action);
}

int64_t store(const FileJob& job, const Request& request) {
  if (job.checksExistence && checkExists(job.path) == 0) return -EEXIST;
  if (!job.evictedPath.empty() && unlink(job.evictedPath.c_str()) != 0) return -errno;

  const bool isRenamed = !job.temporaryPath.empty();
  const std::string& writtenPath = isRenamed ? job.temporaryPath : job.path;
  const int flags = O_WRONLY | O_CREAT | O_EXCL | (job.isDirect ? kDirectFlag : 0);
  int fd = openFile(writtenPath, flags);
  if (fd == -ENOENT) {
    if (const int failure = makeParent(writtenPath)) return failure;
    fd = openFile(writtenPath, flags);
  }
  if (fd < 0) return fd;
#ifdef __linux__
  // The result is ignored: a file system may lack the call, and a full disk fails the write too.
  if (job.preallocates) (void)!fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(request.length));
#endif
  const int64_t written = moveAndClose(fd, request, job.action);
  if (written != static_cast<int64_t>(request.length) || !isRenamed) return written;
  return rename(writtenPath.c_str(), job.path.c_str()) == 0 ? written : -errno;
}

int dropCache([[maybe_unused]] int fd) {
#ifdef __linux__
  posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
#endif
  return 0;
}

int writeBack(int fd) { return fsync(fd) == 0 ? dropCache(fd) : -1; }

int syncFileSystem([[maybe_unused]] int fd) {
#ifdef __linux__
  return syncfs(fd);
#else
  sync();
  return 0;
#endif
}

int64_t withOpenFile(const std::string& path, int (*call)(int fd)) {
  const int fd = openFile(path, O_RDONLY);
  if (fd < 0) return fd;
  const int64_t result = retryInterrupted([&] { return call(fd); });
  close(fd);
  return result;
}

int64_t perform(const Request& request) {
  FileJob job;
  if (!board.take(request.argument, job)) return -EINVAL;
  switch (job.action) {
    case FileAction::Load:
      return load(job, request);
    case FileAction::Store:
      return store(job, request);
    case FileAction::Drop:
      return withOpenFile(job.path, dropCache);
    case FileAction::WriteBack:
      return withOpenFile(job.path, writeBack);
    case FileAction::Sync:
      return withOpenFile(job.path, syncFileSystem);
  }
  return -EINVAL;
}

}  // namespace

uint64_t postFileJob(FileJob job) { return board.post(std::move(job)); }

Allocator startPageFiles(Queue& queue, const EngineOptions& options) {
  for (size_t i = 0; i < options.jobs; i++) {
    queue.spawn([](Queue& queue) {
      for (std::vector<Request> taken; queue.take(taken, 1); taken.clear()) {
        const int64_t result = perform(taken[0]);
        const Completion completion = taken[0].finished(result, nowMs());
        queue.finish(&completion, 1);
      }
    });
  }
  return mapRegion;
}

}  // namespace llmkit
