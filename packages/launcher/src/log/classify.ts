// Says what a line of a server's log means. A command may be a script around any engine, so a line is matched
// against the patterns of every engine, and against those of the software that all of them run on.
import { anyEngineLines, anyEngineLog, anyOf, type LogLineClass } from "@llmkit/engines";

/** The lines of Python, PyTorch, transformers, CUDA and the system. Gaps are bounded, so that a long line costs linear time. */
const COMMON_LINES: Partial<Record<LogLineClass, RegExp[]>> = {
  "host-oom": [
    /DefaultCPUAllocator: (can't allocate|not enough) memory|std::bad_alloc/,
    /(^|[\s\]])MemoryError(:|$)|\[Errno 12\]|(mmap|malloc) failed: Cannot allocate memory/,
    /unable to mmap .{0,400}Cannot allocate memory|out of memory: killed process/,
  ],
  "gpu-busy": [/CUDA-capable device.{0,10} (is\/are|are) busy or unavailable/],
  "gpu-oom": [
    /\b(CUDA|HIP|XPU|NPU|MPS backend) out of memory|\b(CUDA|HIP|ROCm) (error|failure)\W.{0,8}out of memory/,
    /\btorch\.(cuda\.)?OutOfMemoryError:|CUDA_ERROR_OUT_OF_MEMORY|(CU|HIP)(BLAS|DNN)_STATUS_ALLOC_FAILED/,
  ],
  "port-in-use": [/address already in use|\bEADDRINUSE\b/],
  "bad-flag": [
    /: error: (unrecognized arguments|argument -|ambiguous option|the following arguments are required)/,
    /: error: --[\w-]+ (was|has been) removed/,
    /^\S+: (unrecognized|unknown|invalid|bad) option\b|^Error: No such option/,
  ],
  "needs-remote-code": [
    /contains custom code which must be executed|pass the argument `trust_remote_code=True`/,
    // Older releases of transformers refuse in these words.
    /requires you to execute the \w+ file|set the option `trust_remote_code=True`/,
  ],
  "bad-model": [
    /is not a local folder and is not a valid model identifier/,
    /(RepositoryNotFound|GatedRepo|HFValidation)Error:|Repo id must be in the form|access a gated repo/,
    /Unrecognized model in |does not appear to have a file named/,
  ],
  "engine-missing": [
    /\bModuleNotFoundError: No module named|^\S*python[\d.]*: No module named/,
    /error while loading shared libraries|: command not found$/,
  ],
  "crash-cause-unknown": [/Fatal Python error:/],
  harmless: [/out of memory|\bOOM\b/],
  "listening-not-ready": [/Application startup complete|Uvicorn running on/],
};

interface LineRule {
  lineClass: LogLineClass;
  pattern: RegExp;
}

function rulesFor(classes: LogLineClass[]): LineRule[] {
  return classes.map((lineClass) => ({
    lineClass,
    pattern: anyOf([...(COMMON_LINES[lineClass] ?? []), ...anyEngineLines(lineClass)], "i"),
  }));
}

// In both lists the first class that matches wins, so a narrower class comes before a wider one.
const FAILURE_RULES = rulesFor([
  "kv-pool-exhausted",
  "host-oom",
  "gpu-busy",
  "gpu-oom-unless-retried",
  "gpu-oom",
  "port-in-use",
  "bad-flag",
  "needs-remote-code",
  "bad-model",
  "engine-missing",
  "crash-cause-unknown",
]);
const EVENT_RULES = rulesFor([
  "kv-pool-shrunk",
  "fit-skipped",
  "harmless",
  "listening-not-ready",
  "ready",
  "progress",
]);

/** An echo of settings or of a request, whose text can say anything. */
const ECHO = anyOf([...anyEngineLog.settingsEchoes, ...anyEngineLog.requestEchoes]);
const ENGINE_RETRY = anyOf(anyEngineLog.retries);
const RETRY_WORDS = /\bretrying\b|\bwill retry\b|\b(falling|fall) back\b/i;
const WARNING_LEVEL = /\bWARN(ING)?\b|\[W[\d\s]|^[\d.]+ W |\b[A-Z][a-z]+Warning:/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour code starts with ESC
const COLOUR_CODE = /\x1b\[[\d;]*[A-Za-z]/g;

export function withoutColour(line: string): string {
  return line.replace(COLOUR_CODE, "");
}

/** Whether the line says that the server is trying again, which takes back the failure before it. */
export function announcesRetry(line: string): boolean {
  return ENGINE_RETRY.test(line) || (RETRY_WORDS.test(line) && /memory|\bOOM\b/i.test(line));
}

/** What one line of an engine's log means. */
export function classifyLogLine(line: string): LogLineClass {
  const text = withoutColour(line).trim();
  if (ECHO.test(text)) return "harmless";
  const failure = firstMatch(FAILURE_RULES, text);
  if (!failure) return firstMatch(EVENT_RULES, text) ?? "other";
  if (RETRY_WORDS.test(text)) return "harmless";
  if (!WARNING_LEVEL.test(text) || failure === "crash-cause-unknown") return failure;
  // A failure that is logged as a warning was caught by the server, which may or may not get over it.
  return failure.startsWith("gpu-oom") ? "gpu-oom-unless-retried" : "harmless";
}

function firstMatch(rules: LineRule[], text: string): LogLineClass | undefined {
  return rules.find(({ pattern }) => pattern.test(text))?.lineClass;
}
