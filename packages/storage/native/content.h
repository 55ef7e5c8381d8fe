#pragma once

#include "queue.h"

namespace llmkit {

// Fill gives 0; Verify, 1 if the page holds the key's content and else 0; Checksum, its CRC-32.
int64_t workOnContent(Op op, char* data, size_t length, uint64_t key);

uint32_t checksum(const char* data, size_t length);

// False where Node does not export its zlib.
bool canChecksum();

}  // namespace llmkit
