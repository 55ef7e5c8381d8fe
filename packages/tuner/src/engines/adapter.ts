import type { ModelFacts } from "../model/facts.js";
import type { ServerOptions } from "../options.js";
import type { Settings } from "../settings.js";
import type { Figures, TrialOutcome } from "../trial/types.js";

export interface Subject {
  settings: Settings;
  model: ModelFacts;
}

/** The search counts steps of experts on the GPU, from none to all, whichever way the engine's flag runs. */
export interface Point {
  step: number;
  poolTokens: number;
}

/** What an engine needs on a GPU beside its weights and its KV pool. */
export interface Overheads {
  /** Where the engine sizes the pool itself: the share that it fills, and what it takes off that first. */
  pool?: { share: number; reservedBytes: number };
  /** Where it leaves the rest free: what it takes before it is ready, and what a long prompt adds. */
  working?: { startBytes: number; requestBytes: number };
}

/** What a log has shown so far. */
export interface Findings extends Figures {
  isPoolShort?: boolean;
  /** False while the log is past the point where the engine confirms the count, and it has not. */
  hasOffloaded?: boolean;
  hasNoGpu?: boolean;
  /** Set by a line that decides the trial, though the server may go on. */
  ruling?: { outcome: TrialOutcome; message: string };
}

export interface Adapter {
  /** The flag that the search sets, and the name of the metric with its best value. */
  flag: string;
  metric?: string;
  port: number;
  /** The engine's flags for our options. The first of each is the one that we pass. */
  flags: Partial<Record<keyof ServerOptions, string[]>>;
  /** Flags that would undo the search. */
  reserved: string[];
  /** The same for settings that a name alone does not tell, matched against `--flag value` and `NAME=value`. */
  conflicts?: RegExp;
  /** A line from a server that lacked memory for a request, and took a slower path. */
  degraded?: RegExp;
  defaults: Partial<ServerOptions>;
  programOption: "python" | "program";
  installHint: string;

  steps(model: ModelFacts): number;
  valueAt(step: number, model: ModelFacts): number;
  /** The share of the experts that is then on the GPU. Default: that of the steps. */
  shareAt?(step: number, model: ModelFacts): number;
  /** Beside the searched flag and those in `flags`. `isTrial` adds what only makes the log say more. */
  args(subject: Subject, poolTokens: number, isTrial: boolean): string[];
  overheads(subject: Subject): Overheads;
  /** A prompt of this length takes the most memory that the engine's settings allow. */
  longPrompt(settings: Settings): number;
  /** Gives what reads each line into `found`. */
  reader(subject: Subject, point: Point, found: Findings): (line: string) => void;
}

/** The number in a line, times `unit`. Some locales write a decimal comma. */
export function figureIn(line: string, pattern: RegExp, unit = 1): number | undefined {
  const text = pattern.exec(line)?.[1];
  return text === undefined ? undefined : Number(text.replace(",", ".")) * unit;
}

/** Each rank logs its own figure, and the fullest GPU decides. */
export function least(known: number | undefined, next: number | undefined): number | undefined {
  return known === undefined || next === undefined ? (known ?? next) : Math.min(known, next);
}

export function most(known: number | undefined, next: number | undefined): number | undefined {
  return known === undefined || next === undefined ? (known ?? next) : Math.max(known, next);
}
