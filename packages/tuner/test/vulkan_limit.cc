// Preloaded, it gives a Vulkan device VULKAN_LIMIT_MIB of memory: it reports that much, and refuses what goes beyond.
#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

namespace {

// The parts of Vulkan's structures that matter here, so that no headers are needed.
struct Header {
  int32_t type;
  Header* next;
};
struct AllocateInfo : Header {
  uint64_t size;
};
struct MemoryProperties : Header {
  uint32_t type_count, types[64], heap_count;
  struct {
    uint64_t size;
    uint32_t flags;
  } heaps[16];
};
struct Budget : Header {
  uint64_t budget[16], usage[16];
};
constexpr int32_t kBudget = 1000237000, kOutOfDeviceMemory = -2;

int32_t (*real_allocate)(void*, const AllocateInfo*, const void*, uint64_t*);
void (*real_free)(void*, uint64_t, const void*);
void (*real_properties)(void*, MemoryProperties*);
std::mutex mutex;
uint64_t used;
// Never destroyed, since the server frees memory as it exits.
auto& sizes = *new std::map<uint64_t, uint64_t>;

uint64_t limit() { return std::strtoull(std::getenv("VULKAN_LIMIT_MIB"), nullptr, 10) << 20; }

int32_t allocate(void* device, const AllocateInfo* info, const void* callbacks, uint64_t* memory) {
  std::lock_guard lock(mutex);
  if (used + info->size > limit()) return kOutOfDeviceMemory;
  const int32_t result = real_allocate(device, info, callbacks, memory);
  if (result == 0) used += sizes[*memory] = info->size;
  return result;
}

void release(void* device, uint64_t memory, const void* callbacks) {
  std::lock_guard lock(mutex);
  used -= sizes[memory];
  sizes.erase(memory);
  real_free(device, memory, callbacks);
}

void properties(void* device, MemoryProperties* found) {
  real_properties(device, found);
  for (Header* each = found->next; each; each = each->next) {
    if (each->type != kBudget) continue;
    static_cast<Budget*>(each)->budget[0] = limit();
    static_cast<Budget*>(each)->usage[0] = used;
  }
}

template <typename Function>
void* wrap(Function*& real, void* found, Function* wrapper) {
  real = reinterpret_cast<Function*>(found);
  return reinterpret_cast<void*>(wrapper);
}

}  // namespace

extern "C" void* vkGetInstanceProcAddr(void* instance, const char* name) {
  static auto next = reinterpret_cast<void* (*)(void*, const char*)>(
      dlsym(dlopen("libvulkan.so.1", RTLD_NOW | RTLD_NOLOAD), "vkGetInstanceProcAddr"));
  void* found = next(instance, name);
  if (!found) return nullptr;
  if (!std::strcmp(name, "vkAllocateMemory")) return wrap(real_allocate, found, allocate);
  if (!std::strcmp(name, "vkFreeMemory")) return wrap(real_free, found, release);
  if (!std::strcmp(name, "vkGetPhysicalDeviceMemoryProperties2")) return wrap(real_properties, found, properties);
  return found;
}
