#pragma once

#include <sys/mman.h>

#include <new>

#include "numbers.h"

namespace llmkit {

// Zeroed memory straight from the operating system, on huge pages where it allows them: a pass reads every weight once,
// and small pages would spend much of it on TLB misses.
class Pages {
 public:
  Pages() = default;
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { release(); }

  // Makes room for `bytes`. Growing discards the contents.
  void reserve(size_t bytes) {
    if (bytes <= size_) return;
    release();
    const size_t alignment = bytes >= kHugePage ? kHugePage : 1;
    const size_t length = bytes + alignment - 1;
    void* mapping = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) throw std::bad_alloc();
    mapping_ = mapping;
    mappingLength_ = length;
    data_ = reinterpret_cast<char*>(roundUp(reinterpret_cast<uintptr_t>(mapping), alignment));
    size_ = bytes;
#ifdef MADV_HUGEPAGE
    if (alignment == kHugePage) madvise(data_, bytes, MADV_HUGEPAGE);
#endif
  }

  char* data() const { return data_; }

 private:
  static constexpr size_t kHugePage = 2 << 20;

  void release() {
    if (mapping_) munmap(mapping_, mappingLength_);
    mapping_ = nullptr;
    data_ = nullptr;
    size_ = 0;
  }

  void* mapping_ = nullptr;
  size_t mappingLength_ = 0;
  char* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace llmkit
