// Measures what this machine can do at all, sharing no code with the kernels. Build with -march=native.
// Usage: limits THREADS BYTES. For each line "fma" or "read" on stdin, prints FLOP/s or bytes/s.
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#if defined(__AVX512F__)
constexpr size_t kBytes = 64, kChains = 24;
#elif defined(__AVX__)
constexpr size_t kBytes = 32, kChains = 12;
#else
constexpr size_t kBytes = 16, kChains = 12;
#endif
typedef float Floats __attribute__((vector_size(kBytes)));
typedef uint64_t Words __attribute__((vector_size(kBytes)));

static volatile float sink = 0.999f;

// Threads claim tasks as they go, so one slow core does not lower the limit.
template <class Task>
static double seconds(size_t threads, size_t tasks, Task task) {
  std::atomic<size_t> next{0};
  const auto work = [&] {
    for (size_t index; (index = next++) < tasks;) task(index);
  };
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::thread> others;
  for (size_t i = 1; i < threads; i++) others.emplace_back(work);
  work();
  for (auto& thread : others) thread.join();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

static double fmaRate(size_t threads) {
  constexpr size_t kSteps = 100000;
  const size_t tasks = 200 * threads;
  const double time = seconds(threads, tasks, [](size_t) {
    const Floats factor = Floats{} + float{sink}, term = factor * 0.01f;
    Floats chains[kChains];
    for (size_t i = 0; i < kChains; i++) chains[i] = factor * static_cast<float>(i);
    for (size_t step = 0; step < kSteps; step++) {
#pragma GCC unroll 24
      for (size_t i = 0; i < kChains; i++) chains[i] = chains[i] * factor + term;
    }
    Floats total{};
    for (const Floats& chain : chains) total += chain;
    for (size_t lane = 0; lane < kBytes / 4; lane++) {
      if (total[lane] < 0) sink = 0;
    }
  });
  return 2.0 * tasks * kSteps * kChains * (kBytes / 4) / time;
}

template <size_t Streams, size_t Ahead>
static double readRate(size_t threads, const char* memory, size_t bytes) {
  constexpr size_t kTask = 4 << 20, kLength = kTask / Streams / kBytes;
  const size_t tasks = bytes / kTask;
  const double time = seconds(threads, tasks, [&](size_t task) {
    const Words* words = reinterpret_cast<const Words*>(memory + task * kTask);
    Words total{};
    for (size_t i = 0; i < kLength; i++) {
      for (size_t stream = 0; stream < Streams; stream++) {
        if (Ahead) __builtin_prefetch(reinterpret_cast<const char*>(words + stream * kLength + i) + Ahead, 0, 2);
        total += words[stream * kLength + i];
      }
    }
    for (size_t lane = 0; lane < kBytes / 8; lane++) {
      if (total[lane] == 1) sink = 0;
    }
  });
  return tasks * kTask / time;
}

int main(int, char** argv) {
  const size_t threads = std::strtoul(argv[1], nullptr, 10), bytes = std::strtoul(argv[2], nullptr, 10);
  void* block = nullptr;
  if (posix_memalign(&block, 2 << 20, bytes) != 0) return 1;
  char* memory = static_cast<char*>(block);
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  std::memset(memory, 3, bytes);
  for (std::string line; std::getline(std::cin, line);) {
    // CPUs differ in which access pattern fills their memory pipeline, so the limit is the best of several.
    const auto read = [&] {
      return std::max({readRate<1, 0>(threads, memory, bytes), readRate<4, 0>(threads, memory, bytes),
                       readRate<1, 16384>(threads, memory, bytes), readRate<2, 4096>(threads, memory, bytes)});
    };
    std::cout << (line.find("fma") != std::string::npos ? fmaRate(threads) : read()) << std::endl;
  }
}
