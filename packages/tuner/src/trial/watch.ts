import { messageOf } from "@llmkit/core";
import { classifyLogLine, LauncherError, type LogLineClass } from "@llmkit/launcher";
import { trialOutcomes } from "@llmkit/results";
import type { LogFindings, TrialPoint } from "../engines/adapter.js";
import { type LogReader, readLog } from "../engines/log.js";
import type { TuningSubject } from "../options.js";
import { ProbeFailure } from "./probe.js";
import type { Trial } from "./trial.js";

const TAIL_LINES = 20;
const MAX_LINE_LENGTH = 2000;
/** A traceback shows the call that failed within this many lines of its error. */
const TRACEBACK_LINES = 4;
/** The largest page of any engine's KV pool, for a pool whose rounding the log does not explain. */
const MAX_PAGE_TOKENS = 256;

type TrialFailure = Pick<Trial, "outcome" | "message" | "lines">;
type TrialVerdict = TrialFailure & Pick<Trial, "figures" | "doubts">;

/** Follows a trial's log, ends the trial as soon as a line shows that it has failed, and says how it went. */
export class TrialWatch {
  /** Aborts a start. A server that is ready is stopped by its trial instead, which allows it less time. */
  readonly launchSignal: AbortSignal;
  /** Aborts the requests once the log has decided the trial. */
  readonly requestSignal: AbortSignal;
  readonly found: LogFindings;
  readonly #stopLaunch = new AbortController();
  readonly #stopRequests = new AbortController();
  readonly #subject: TuningSubject;
  readonly #point: TrialPoint;
  readonly #reader: LogReader;
  readonly #tail: string[] = [];
  #isServing = false;
  #decidingLine?: string;
  #failedToPin = false;
  /** A server may answer a failed allocation with an error, and live on. */
  #requestOomLine?: string;

  constructor(subject: TuningSubject, point: TrialPoint) {
    this.#subject = subject;
    this.#point = point;
    this.#reader = readLog(subject, point);
    this.found = this.#reader.found;
    this.requestSignal = this.#stopRequests.signal;
    const { signal } = subject.settings;
    this.launchSignal = signal ? AbortSignal.any([this.#stopLaunch.signal, signal]) : this.#stopLaunch.signal;
  }

  read(line: string, lineClass: LogLineClass): void {
    this.#subject.settings.onProgress?.({ phase: "log", line });
    const shortLine = line.slice(0, MAX_LINE_LENGTH);
    this.#tail.push(shortLine);
    if (this.#tail.length > TAIL_LINES) this.#tail.shift();
    if (this.requestSignal.aborted) return;

    this.#reader.read(line, this.#isServing);
    if (this.#isServing && lineClass.startsWith("gpu-oom")) this.#requestOomLine ??= shortLine;
    // CUDA also says "out of memory" of host memory that it cannot pin.
    if (lineClass === "gpu-oom") {
      this.#failedToPin ||= this.#tail.slice(-TRACEBACK_LINES).some((each) => each.includes("pin_memory("));
    }
    if (!this.found.isPoolShort && !this.found.failure) return;

    this.#decidingLine = shortLine;
    this.#stopRequests.abort(new Error("the log has decided the trial"));
    if (!this.#isServing) this.#stopLaunch.abort(this.requestSignal.reason);
  }

  /** Where the log did not state the pool, the server's own report counts. Throws if that pool is short. */
  markReady(reportedPoolTokens: number | undefined): void {
    const { found } = this;
    this.#isServing = true;
    if (found.poolTokens !== undefined || reportedPoolTokens === undefined) return;
    found.poolTokens = reportedPoolTokens;
    found.isPoolShort = isShortBeyondRounding(this.#point.poolTokens, reportedPoolTokens);
    if (found.isPoolShort) throw new Error("the pool is short");
  }

  /** `cause` is what went wrong, if anything did. */
  verdict(cause: unknown): TrialVerdict {
    const {
      isPoolShort,
      hasOffloaded,
      hasNoGpu,
      isSplitBlindly,
      failure: loggedFailure,
      ...figures
    } = this.found;
    const doubts: string[] = [];
    if (hasNoGpu) doubts.push("no-gpu");
    if (isSplitBlindly) doubts.push("uneven-split");
    if (hasOffloaded === false) doubts.push("offload-unconfirmed");
    if (figures.poolTokens === undefined) doubts.push("pool-unverified");
    if (cause === undefined && !loggedFailure) return { outcome: "passed", lines: [], figures, doubts };

    const failure = this.#explain(cause);
    // A server that ran out of memory while loading, and never said that it offloads, put every expert on the GPU.
    if (failure.outcome === "gpu-oom" && hasOffloaded === false && figures.weightBytes === undefined) {
      failure.outcome = "offload-inactive";
    }
    return { ...failure, figures, doubts };
  }

  /** Several signs of a failure may be present. The most specific one comes first here. */
  #explain(cause: unknown): TrialFailure {
    const { failure: loggedFailure, isPoolShort, poolTokens: keptTokens } = this.found;
    const launcherError = cause instanceof LauncherError ? cause : undefined;
    // A server that still holds memory must stop the search, whatever its log says.
    const isReleased = launcherError?.code !== "not-released";
    const decidingLines = this.#decidingLine ? [this.#decidingLine] : [];

    if (loggedFailure && isReleased) return { ...loggedFailure, lines: decidingLines };
    if (this.#failedToPin) {
      const message = "the server could not pin host memory for its experts";
      return { outcome: "host-oom", message, lines: [...this.#tail] };
    }
    if (isPoolShort && isReleased) {
      const message = `the server kept ${keptTokens} of the ${this.#point.poolTokens} tokens of its KV pool`;
      return { outcome: "pool-shrunk", message, lines: decidingLines };
    }

    const message = messageOf(cause);
    const lines = [...(launcherError?.lines ?? this.#tail)];
    const launcherOutcome = trialOutcomes.find((outcome) => outcome === launcherError?.code);
    if (launcherOutcome) return { outcome: launcherOutcome, message, lines };
    if (this.#requestOomLine) return { outcome: "gpu-oom", message, lines: [this.#requestOomLine] };
    if (!(cause instanceof ProbeFailure)) return { outcome: "crashed", message, lines };
    if (classifyLogLine(message).startsWith("gpu-oom")) return { outcome: "gpu-oom", message, lines: [] };
    return { outcome: cause.outcome, message, lines };
  }
}

/** Whether the server kept fewer tokens than rounding down to whole pages explains. */
function isShortBeyondRounding(askedTokens: number, keptTokens: number): boolean {
  // Pages are powers of two, and `n & -n` is the largest power of two that divides n.
  const pageTokens = Math.min(MAX_PAGE_TOKENS, keptTokens & -keptTokens) || 1;
  const roundedTokens = askedTokens - (askedTokens % pageTokens);
  return keptTokens < askedTokens && keptTokens !== roundedTokens;
}
