#pragma once

#include "formats.h"

namespace llmkit {

// Some tokens and the experts that they go through. It points into the caller's arrays.
struct Job {
  DType dtype;
  size_t hidden;
  size_t tokens;
  // The number of slots that each token has.
  size_t topK;
  const char* input;
  // A row for each token where there are weights, and else for each slot.
  char* output;
  // An expert's number for each slot. A negative one skips the slot.
  const int32_t* slots;
  // The router's weight for each slot, or null.
  const float* weights;

  size_t slotCount() const { return tokens * topK; }
  size_t outputRows() const { return weights ? tokens : slotCount(); }
  size_t rowBytes() const { return hidden * bytesPerElement(dtype); }
  size_t inputBytes() const { return tokens * rowBytes(); }
  size_t outputBytes() const { return outputRows() * rowBytes(); }

  // The job of `count` of these tokens, from `firstToken` on.
  Job slice(size_t firstToken, size_t count) const {
    const size_t firstSlot = firstToken * topK;
    Job part = *this;
    part.tokens = count;
    part.input += firstToken * rowBytes();
    part.output += (weights ? firstToken : firstSlot) * rowBytes();
    part.slots += firstSlot;
    if (weights) part.weights += firstSlot;
    return part;
  }
};

}  // namespace llmkit
