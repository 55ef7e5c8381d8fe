import type { EngineLog } from "../log.js";

export const llamaServerLog: EngineLog = {
  lines: {
    "host-oom": [
      /ggml_aligned_malloc: insufficient memory|cpu_buffer_type_alloc_buffer: failed/,
      /(unable|failed) to allocate (CPU\w*|\w+_Host) buffer/,
    ],
    "gpu-oom-unless-retried": [
      /(cuda|hip)Malloc failed: out of memory|ggml_vulkan: Device memory allocation .{0,40}failed/,
      /failed to allocate compute buffers|failed to allocate [a-z]+\d+ buffer/,
    ],
    "gpu-oom": [
      /unable to allocate \w+ buffer|failed to allocate (compute \w+ buffers|buffer for .{0,40}cache)/,
    ],
    "port-in-use": [/couldn't bind HTTP server socket/],
    "bad-flag": [
      /^error: (invalid|unknown) (argument|parameter)/,
      /^error while handling (argument|environment variable)/,
    ],
    "bad-model": [
      /failed to open GGUF file|invalid magic characters|unknown model architecture|model is corrupted/,
    ],
    "crash-cause-unknown": [/exiting due to model loading error|GGML_ASSERT\(.{0,400}\) failed/],
    "fit-skipped": [/failed to fit params to free device memory/],
    harmless: [
      /retrying without pipeline parallelism/,
      /failed to allocate .{0,40}pinned memory|cannot (fulfill|meet) .{0,40}reduce device memory/,
    ],
    "listening-not-ready": [/HTTP server is listening/],
    ready: [/server is listening on http|: listening on http/],
    progress: [/: loading model( '|$)|: model loaded$|warming up the model/],
  },
  retries: [/retrying without pipeline parallelism/],
  errorMarks: [/\.\d{3} E |\nerror(?:: | while )/],
};
