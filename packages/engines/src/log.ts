// The lines of an engine's log that llmkit understands.

/** What a line of a server's log means. The README of @llmkit/launcher says what each does to a start. */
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

/**
 * Only the lines that the engine writes itself. Those of Python, PyTorch, CUDA and the system are the launcher's.
 * Bound every gap in a pattern, as in `.{0,40}`, so that a long line costs linear time.
 */
export interface EngineLog {
  /** Matched without regard to case. */
  lines?: Partial<Record<LogLineClass, readonly RegExp[]>>;
  /** Lines that repeat the server's flags, before it has chosen their final values. */
  settingsEchoes?: readonly RegExp[];
  /** Lines that repeat a request, whose text can say anything. */
  requestEchoes?: readonly RegExp[];
  /** Lines that take back the memory failure before them, because the server tries another way. */
  retries?: readonly RegExp[];
  /** What marks a line as an error, in text of many lines that starts with a line break. No capturing groups. */
  errorMarks?: readonly RegExp[];
  /** Lines by which the server says that it was told to stop. No capturing groups. */
  stopMarks?: readonly RegExp[];
  /** Limits that the server chooses itself, and logs as `NAME=NUMBER`. */
  loggedSettings?: readonly string[];
}
