import type { LogLineClass } from "@llmkit/engines";
import { LauncherError } from "../error.js";
import type { Exit } from "../process/messages.js";
import { announcesRetry, withoutColour } from "./classify.js";

const CAUSE_MESSAGES = {
  "gpu-oom": "the server ran out of GPU memory",
  "gpu-busy": "other processes are using the GPU",
  "host-oom": "the server ran out of host memory",
  "bad-flag": "the server refused an argument",
  "port-in-use": "a port that the server needs is in use",
  "bad-model": "the server cannot read the model",
  "needs-remote-code":
    "the model has code of its own, which the server runs only with --trust-remote-code; add that flag if you trust the model",
  "engine-missing": "the engine, or something it needs, is not installed",
};
type Cause = keyof typeof CAUSE_MESSAGES;

interface Evidence {
  cause: Cause;
  lines: string[];
}

const MAX_EVIDENCE_LINES = 10;
const TAIL_LINES = 40;
const MAX_LINE_LENGTH = 2000;
const MAX_QUOTE_LENGTH = 400;
/** How a shell reports a child that SIGKILL ended: 128 + 9. */
const SHELL_SIGKILL_CODE = 137;

/** Works out from a log, in flat memory, whether and why a server has failed. */
export class Diagnosis {
  /** From a line that no server gets over. The first is kept, since the rest follow from it. */
  #fatal?: Evidence;
  /** From a line that a server may get over. It explains a failure, but is not one. */
  #suspect?: Evidence;
  #crashLine?: string;
  #ready = false;
  readonly #tail: string[] = [];

  /** `crashed` means that the line with the cause may be yet to come. */
  get state(): "fine" | "crashed" | "failed" {
    if (this.#fatal) return "failed";
    return this.#crashLine === undefined ? "fine" : "crashed";
  }

  add(raw: string, lineClass: LogLineClass): void {
    const line = withoutColour(raw).slice(0, MAX_LINE_LENGTH);
    this.#tail.push(line);
    if (this.#tail.length > TAIL_LINES) this.#tail.shift();
    switch (lineClass) {
      case "gpu-oom":
      case "gpu-busy":
      case "host-oom":
        this.#addFatal(lineClass, line);
        break;
      case "bad-flag":
      case "port-in-use":
        // A server that is serving took its flags and has its port.
        if (!this.#ready) this.#addFatal(lineClass, line);
        break;
      case "gpu-oom-unless-retried":
        this.#suspect = withLine(this.#suspect, "gpu-oom", line);
        break;
      case "bad-model":
      case "needs-remote-code":
      case "engine-missing":
        if (!this.#ready) this.#suspect = withLine(this.#suspect, lineClass, line);
        break;
      case "crash-cause-unknown":
        this.#crashLine ??= line;
        break;
      case "progress":
      case "ready":
        this.#suspect = undefined;
        break;
      case "harmless":
        if (announcesRetry(line)) this.#forgetMemoryFailures();
        break;
    }
  }

  markReady(): void {
    this.#ready = true;
    this.#suspect = undefined;
  }

  /** Why the server failed. `oomKilled` says that the kernel has killed some process for memory since the start. */
  failure(exit: Exit | undefined, oomKilled: boolean): LauncherError {
    const evidence = this.#fatal ?? this.#suspect;
    if (evidence) return errorFor(evidence);
    const lines = [...this.#tail];
    if (this.#crashLine && !lines.includes(this.#crashLine)) lines.unshift(this.#crashLine);

    // SIGKILL alone proves nothing: SGLang sends it to itself after any crash.
    const killed =
      exit?.signal === "SIGKILL" ||
      exit?.exitCode === SHELL_SIGKILL_CODE ||
      lines.some((line) => /code:? -9\b/i.test(line));
    if (killed && oomKilled) {
      return new LauncherError("host-oom", `${CAUSE_MESSAGES["host-oom"]}: the kernel killed it`, { lines });
    }

    const clearestLine = lastException(lines) ?? this.#crashLine;
    const killedItself = killed && this.#crashLine !== undefined;
    const message = `the server ${killedItself ? "crashed" : describeExit(exit)}${this.#ready ? "" : " before it was ready"}`;
    return new LauncherError("unknown", message + quote(clearestLine ?? lines.at(-1)), { lines });
  }

  /** Why the server missed its deadline. */
  timeout(message: string): LauncherError {
    if (this.state !== "fine" || this.#suspect?.cause === "gpu-oom") return this.failure(undefined, false);
    const silent = this.#tail.length === 0 ? ", and it logged nothing" : "";
    return new LauncherError("timeout", message + silent, {
      option: "startTimeoutMs",
      lines: [...this.#tail],
    });
  }

  #addFatal(cause: Cause, line: string): void {
    if (this.#fatal && this.#fatal.cause !== cause) return;
    this.#fatal = withLine(this.#fatal ?? this.#suspect, cause, line);
  }

  #forgetMemoryFailures(): void {
    if (this.#crashLine !== undefined) return;
    if (this.#suspect?.cause === "gpu-oom") this.#suspect = undefined;
    if (this.#fatal?.cause.endsWith("-oom")) this.#fatal = undefined;
  }
}

/** Adds a line to the evidence for a cause. Evidence for another cause is dropped. */
function withLine(evidence: Evidence | undefined, cause: Cause, line: string): Evidence {
  const lines = evidence?.cause === cause ? evidence.lines : [];
  if (lines.length >= MAX_EVIDENCE_LINES || lines.includes(line)) return { cause, lines };
  return { cause, lines: [...lines, line] };
}

/** pydantic's errors give only their number in the exception's own line, and the reason below it. */
function lastException(lines: readonly string[]): string | undefined {
  const at = lines.findLastIndex((line) => /\w(Error|Exception): /.test(line));
  if (at < 0) return undefined;
  if (!/validation errors? for /.test(lines[at])) return lines[at];
  const reasonAt = lines.findIndex((line, index) => index > at && line.includes("[type="));
  if (reasonAt < 0) return lines[at];
  // The lines before the reason name the field, and each line may start with the name of its process.
  const details = lines
    .slice(at + 1, reasonAt + 1)
    .map((line) => line.replace(/^\(\w+ pid=\d+\)/, "").trim());
  return details.join(": ").replace(/ \[type=.*/, "");
}

function describeExit(exit: Exit | undefined): string {
  if (!exit) return "crashed";
  return exit.signal ? `was killed by ${exit.signal}` : `exited with code ${exit.exitCode}`;
}

function errorFor({ cause, lines }: Evidence): LauncherError {
  // The log's own advice is an argument for Python programs, which would mislead beside the flag.
  if (cause === "needs-remote-code") return new LauncherError(cause, CAUSE_MESSAGES[cause], { lines });
  // A traceback shows the statement that raises an error before it shows the error.
  const clearestLine = lines.find((line) => !/\braise \w+/.test(line)) ?? lines[0];
  return new LauncherError(cause, CAUSE_MESSAGES[cause] + quote(clearestLine), { lines });
}

function quote(line: string | undefined): string {
  if (line === undefined) return ", and logged nothing";
  const text = line.trim();
  if (text.length <= MAX_QUOTE_LENGTH) return `: ${text}`;
  return `: ${text.slice(0, MAX_QUOTE_LENGTH)}…`;
}
