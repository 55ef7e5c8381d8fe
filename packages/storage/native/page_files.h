#pragma once

#include <string>

#include "engines.h"

namespace llmkit {

// src/benchmark/page-files/native-workers.ts numbers these alike, and file-job.ts describes them.
enum class FileAction { Load, Store, Drop, WriteBack, Sync };

// What a worker does with one page's file. A path that does not apply is empty.
struct FileJob {
  FileAction action;
  bool isDirect;
  bool checksExistence;
  bool preallocates;
  std::string path;
  std::string temporaryPath;
  std::string evictedPath;
};

// Keeps a job until a worker takes the request whose argument is the ticket that this gives.
uint64_t postFileJob(FileJob job);

// Starts `jobs` workers, each of which runs one job at a time.
Allocator startPageFiles(Queue& queue, const EngineOptions& options);

}  // namespace llmkit
