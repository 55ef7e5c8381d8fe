// Small arrays that the host builds and the GPU reads. Each copy has a fixed cost, so a wave sends them all in one.
#pragma once

#include <vector>

#include "device.h"

namespace llmkit::cuda {

template <class Item>
struct Table {
  std::vector<Item> items;
  // Where the table starts among those that are sent with it.
  size_t offset = 0;
};

class TableUpload {
 public:
  template <class Item>
  void add(Table<Item>& table) {
    static_assert(sizeof(Item) % alignof(void*) == 0, "the next table must start on a pointer's boundary");
    const char* start = reinterpret_cast<const char*>(table.items.data());
    table.offset = bytes_.size();
    bytes_.insert(bytes_.end(), start, start + table.items.size() * sizeof(Item));
  }

  void send(const Device& device, Scratch& scratch) {
    onDevice_ = scratch.reserve(bytes_.size());
    device.upload(onDevice_, bytes_.data(), bytes_.size());
  }

  // The address on the GPU of a table that has been sent.
  template <class Item>
  const Item* find(const Table<Item>& table) const {
    return reinterpret_cast<const Item*>(onDevice_ + table.offset);
  }

 private:
  std::vector<char> bytes_;
  char* onDevice_ = nullptr;
};

}  // namespace llmkit::cuda
