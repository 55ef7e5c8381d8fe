import { messageOf } from "@llmkit/core";
import { classifyLogLine, LauncherError, type LogLineClass } from "@llmkit/launcher";
import type { Findings, Point, Subject } from "../engines/adapter.js";
import { type LogReader, readLog } from "../engines/log.js";
import { ProbeFailure } from "./probe.js";
import { outcomes, type Trial, type TrialOutcome } from "./types.js";

const TAIL_LINES = 20;
// The largest page of any engine, for a pool whose rounding the log does not explain.
const PAGE_TOKENS = 256;

type Verdict = Pick<Trial, "outcome" | "message" | "lines" | "figures" | "doubts">;

/** Follows a trial's log, ends the trial as soon as its pool falls short, and says how it went. */
export class TrialWatch {
  /** For the launch, and for the requests. A server that is ready is stopped by its trial, which allows it less time. */
  readonly signal: AbortSignal;
  readonly decided: AbortSignal;
  readonly found: Findings;
  readonly #stop = new AbortController();
  readonly #decide = new AbortController();
  readonly #subject: Subject;
  readonly #point: Point;
  readonly #reader: LogReader;
  readonly #tail: string[] = [];
  #isServing = false;
  #decidingLine?: string;
  #failedToPin = false;
  /** A server may answer a failed allocation with an error, and live on. */
  #memoryLine?: string;

  constructor(subject: Subject, point: Point) {
    this.#subject = subject;
    this.#point = point;
    this.#reader = readLog(subject, point);
    this.found = this.#reader.found;
    this.decided = this.#decide.signal;
    const { signal } = subject.settings;
    this.signal = AbortSignal.any([this.#stop.signal, ...(signal ? [signal] : [])]);
  }

  read(line: string, lineClass: LogLineClass): void {
    this.#subject.settings.onProgress?.({ phase: "log", line });
    const short = line.slice(0, 2000);
    if (this.#tail.push(short) > TAIL_LINES) this.#tail.shift();
    if (this.decided.aborted) return;
    this.#reader.read(line, this.#isServing);
    if (this.#isServing && lineClass.startsWith("gpu-oom")) this.#memoryLine ??= short;
    // CUDA says the same of host memory that it cannot pin.
    if (lineClass === "gpu-oom")
      this.#failedToPin ||= this.#tail.slice(-4).some((each) => each.includes("pin_memory("));
    if (!this.found.isPoolShort && !this.found.ruling) return;
    this.#decidingLine = short;
    this.#decide.abort(new Error("the log has decided the trial"));
    if (!this.#isServing) this.#stop.abort(this.decided.reason);
  }

  /** Throws if the pool that the server reports is short. */
  ready(reportedPool: number | undefined): void {
    const { found } = this;
    this.#isServing = true;
    if (found.poolTokens !== undefined || reportedPool === undefined) return;
    const asked = this.#point.poolTokens;
    found.poolTokens = reportedPool;
    found.isPoolShort = reportedPool < asked && reportedPool !== roundedDown(asked, reportedPool);
    if (found.isPoolShort) throw new Error("the pool is short");
  }

  /** `cause` is what went wrong, if anything did. */
  verdict(cause: unknown): Verdict {
    const { isPoolShort, hasOffloaded, hasNoGpu, ruling, ...figures } = this.found;
    const doubts = Object.entries({
      "no-gpu": hasNoGpu,
      "offload-unconfirmed": hasOffloaded === false,
      "pool-unverified": figures.poolTokens === undefined,
    }).flatMap(([code, applies]) => (applies ? code : []));
    if (cause === undefined && !ruling) return { outcome: "passed", lines: [], figures, doubts };
    const failure = this.#failure(cause);
    // The flags were taken, but every expert went to the GPU.
    const isInactive =
      failure.outcome === "gpu-oom" && hasOffloaded === false && figures.weightBytes === undefined;
    return { ...failure, ...(isInactive && { outcome: "offload-inactive" }), figures, doubts };
  }

  #failure(cause: unknown): Pick<Verdict, "outcome" | "message" | "lines"> {
    const message = messageOf(cause);
    const named = cause instanceof LauncherError ? outcomes.find((name) => name === cause.code) : undefined;
    const deciding = this.#decidingLine ? [this.#decidingLine] : [];
    if (this.found.ruling && named !== "not-released") return { ...this.found.ruling, lines: deciding };
    if (this.#failedToPin)
      return {
        outcome: "host-oom",
        message: "the server could not pin host memory for its experts",
        lines: [...this.#tail],
      };
    if (this.found.isPoolShort && named !== "not-released") {
      const kept = `the server kept ${this.found.poolTokens} of the ${this.#point.poolTokens} tokens of its KV pool`;
      return { outcome: "pool-shrunk", message: kept, lines: deciding };
    }
    if (named) return { outcome: named, message, lines: [...(cause as LauncherError).lines] };
    if (this.#memoryLine || (cause instanceof ProbeFailure && classifyLogLine(message).startsWith("gpu-oom")))
      return { outcome: "gpu-oom", message, lines: this.#memoryLine ? [this.#memoryLine] : [] };
    const outcome: TrialOutcome = cause instanceof ProbeFailure ? cause.outcome : "crashed";
    return { outcome, message, lines: [...(cause instanceof LauncherError ? cause.lines : this.#tail)] };
  }
}

/** `asked`, in whole pages of the largest size that divides `kept`. */
function roundedDown(asked: number, kept: number): number {
  const page = Math.min(PAGE_TOKENS, kept & -kept) || 1;
  return asked - (asked % page);
}
