#pragma once

#include "queue.h"

namespace llmkit {

// A test page starts with its key.
constexpr size_t kKeyBytes = 8;

// Fill gives 0. Verify gives 1 if the page holds the key's content, and otherwise 0. Checksum gives its CRC-32.
int64_t workOnContent(Op op, char* data, size_t length, uint64_t key);

uint32_t checksum(const char* data, size_t length);

// False where Node does not export its zlib.
bool canChecksum();

}  // namespace llmkit
