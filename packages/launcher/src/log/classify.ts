export type LogLineClass =
  | "gpu-oom"
  | "gpu-oom-unless-retried"
  | "gpu-busy"
  | "host-oom"
  | "kv-pool-exhausted"
  | "kv-pool-shrunk"
  | "bad-flag"
  | "bad-model"
  | "needs-remote-code"
  | "engine-missing"
  | "port-in-use"
  | "crash-cause-unknown"
  | "fit-skipped"
  | "harmless"
  | "progress"
  | "listening-not-ready"
  | "ready"
  | "other";

type Rule = [LogLineClass, RegExp];

function rule(lineClass: LogLineClass, ...patterns: RegExp[]): Rule {
  return [lineClass, new RegExp(patterns.map((pattern) => pattern.source).join("|"), "i")];
}

/** An echo of settings or of a request, whose text can say anything. */
const echo = /server_args=|non-default args:|\bReceived request |\b(Receive|Finish): obj=/;
const retry = /\bretrying\b|\bwill retry\b|\b(falling|fall) back\b/i;
const warning = /\bWARN(ING)?\b|\[W[\d\s]|^[\d.]+ W |\b[A-Z][a-z]+Warning:/;

// The first match wins, here and below. Gaps are bounded, so that a long line costs linear time.
const failures: Rule[] = [
  rule("kv-pool-exhausted", /\b(Prefill|Decode) out of memory/),
  rule(
    "host-oom",
    /not enough host memory|DefaultCPUAllocator: (can't allocate|not enough) memory|std::bad_alloc/,
    /(^|[\s\]])MemoryError(:|$)|\[Errno 12\]|(mmap|malloc) failed: Cannot allocate memory/,
    /unable to mmap .{0,400}Cannot allocate memory|out of memory: killed process/,
    /ggml_aligned_malloc: insufficient memory|cpu_buffer_type_alloc_buffer: failed/,
    /(unable|failed) to allocate (CPU\w*|\w+_Host) buffer/,
  ),
  rule(
    "gpu-busy",
    /is less than (desired GPU memory utilization|the engine's budget)|memory capacity is unbalanced/,
    /CUDA-capable device.{0,10} (is\/are|are) busy or unavailable/,
  ),
  rule(
    "gpu-oom-unless-retried",
    /(cuda|hip)Malloc failed: out of memory|failed to allocate compute buffers/,
    /failed to allocate [a-z]+\d+ buffer|ggml_vulkan: Device memory allocation .{0,40}failed/,
  ),
  rule(
    "gpu-oom",
    /\b(CUDA|HIP|XPU|NPU|MPS backend) out of memory|\b(CUDA|HIP|ROCm) (error|failure)\W.{0,8}out of memory/,
    /\btorch\.(cuda\.)?OutOfMemoryError:|CUDA_ERROR_OUT_OF_MEMORY|(CU|HIP)(BLAS|DNN)_STATUS_ALLOC_FAILED/,
    /Not enough memory\. Please try to increase --mem-fraction-static/,
    /No available memory for the cache blocks|larger than the available KV cache memory/,
    /larger than the maximum number of tokens that can be stored in KV cache|exceeds available Mamba cache blocks/,
    /unable to allocate \w+ buffer|failed to allocate (compute \w+ buffers|buffer for kv cache)/,
  ),
  rule("port-in-use", /address already in use|\bEADDRINUSE\b|couldn't bind HTTP server socket/),
  rule(
    "bad-flag",
    /: error: (unrecognized arguments|argument -|ambiguous option|the following arguments are required)/,
    /^error: (invalid|unknown) (argument|parameter)|^error while handling (argument|environment variable)/,
    /^\S+: (unrecognized|unknown|invalid|bad) option\b|^Error: No such option/,
  ),
  rule(
    "needs-remote-code",
    // How transformers refuses, which SGLang and vLLM pass on. The second line is that of older releases.
    /contains custom code which must be executed|pass the argument `trust_remote_code=True`/,
    /requires you to execute the \w+ file|set the option `trust_remote_code=True`/,
    // The engines' own words, for a config, a tokenizer or a processor.
    /consider setting `trust_remote_code=True`|--trust-remote-code (to enable it|if you trust)/,
  ),
  rule(
    "bad-model",
    /failed to open GGUF file|invalid magic characters|unknown model architecture|model is corrupted/,
    /is not a local folder and is not a valid model identifier|Invalid repository ID or local directory/,
    /(RepositoryNotFound|GatedRepo|HFValidation)Error:|Repo id must be in the form|access a gated repo/,
    /Unrecognized model in |does not appear to have a file named|architectures .{0,200} are not supported/,
  ),
  rule(
    "engine-missing",
    /\bModuleNotFoundError: No module named|^\S*python[\d.]*: No module named/,
    /error while loading shared libraries|: command not found$/,
  ),
  rule(
    "crash-cause-unknown",
    /Received sigquit from a child process|SIGQUIT received|scheduler is dead|Capture cuda graph failed/,
    /\b(Scheduler|DetokenizerManager|DataParallelController|EngineCore) hit an exception/,
    /EngineCore (failed to start|encountered a fatal error)|Engine core initialization failed/,
    /exiting due to model loading error|GGML_ASSERT\(.{0,400}\) failed|Fatal Python error:/,
  ),
];

const events: Rule[] = [
  rule("kv-pool-shrunk", /max_total_tokens=\d+ is larger than the profiled value/),
  rule("fit-skipped", /failed to fit params to free device memory/),
  rule(
    "harmless",
    /out of memory|\bOOM\b|KV cache pool is full|retrying without pipeline parallelism/,
    /failed to allocate .{0,40}pinned memory|cannot (fulfill|meet) .{0,40}reduce device memory/,
  ),
  rule(
    "listening-not-ready",
    /Application startup complete|Uvicorn running on|HTTP server is listening|Starting vLLM (API )?server/,
  ),
  rule("ready", /fired up and ready to roll|server is listening on http/),
  rule(
    "progress",
    /Load weight (begin|end)|Capture .{0,40}graph (begin|end)|Memory pool end|KV Cache is allocated/,
    /Using kt_num_gpu_experts=|max_total_num_tokens=\d|Loading \w+ checkpoint shards/,
    /(Model loading|Loading weights) took|Available KV cache memory:|GPU KV cache size:|Graph capturing finished/,
    /: loading model( '|$)|: model loaded$|warming up the model/,
  ),
];

// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour code starts with ESC
const colourCode = /\x1b\[[\d;]*[A-Za-z]/g;

export function withoutColour(line: string): string {
  return line.replace(colourCode, "");
}

/** Whether the line says that the server is trying again, which takes back the failure before it. */
export function announcesRetry(line: string): boolean {
  return (
    /retrying without pipeline parallelism/.test(line) || (retry.test(line) && /memory|\bOOM\b/i.test(line))
  );
}

/** What one line of an SGLang, vLLM or llama-server log means. */
export function classifyLogLine(line: string): LogLineClass {
  const text = withoutColour(line).trim();
  if (echo.test(text)) return "harmless";
  const failure = failures.find(([, pattern]) => pattern.test(text))?.[0];
  if (!failure) return events.find(([, pattern]) => pattern.test(text))?.[0] ?? "other";
  if (retry.test(text)) return "harmless";
  if (!warning.test(text) || failure === "crash-cause-unknown") return failure;
  // The server caught this one, and may or may not get over it.
  return failure.startsWith("gpu-oom") ? "gpu-oom-unless-retried" : "harmless";
}
