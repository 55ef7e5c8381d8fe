// Each file in a recording has a kind, which knows how to make the file and how to read facts and timings from it.
// A comparison works only on what it reads back, so that two saved recordings compare as a live check does.
import type { FactValue, Warning } from "@llmkit/results";
import type { ClientSession } from "./session.js";

export interface FileKind<Settings extends object = object> {
  /** Absent for the server's own files. Throws if the server does not do its part. */
  run?(session: ClientSession, settings: Settings): Promise<void>;
  /** Throws, with the reason, for a file that is not what it should be. */
  read(path: string): Promise<FileReading>;
  /** The facts and timings that a suite's rules can name. */
  names(settings: Settings): { facts: string[]; timings: string[] };
}

/** What one file of a recording says. */
export interface FileReading {
  facts?: Map<string, Fact>;
  timings?: Map<string, Timing>;
  /** The client ran to its end, but the server did none of its work. */
  isEmpty?: boolean;
  warnings?: Warning[];
}

/**
 * Something that two recordings must share for a fact to be comparable. `prompts`: both are llmkit's, or both are the
 * Python kit's. `start`: both started their own server, or both used a running one.
 */
export type Precondition = "prompts" | "start";

/** Something about a server that should not change. */
export interface Fact {
  value: FactValue;
  /** A `command` is a line for a shell, and in `verbatim` text nothing was masked. */
  form?: "command" | "verbatim";
  needsSame?: Precondition[];
  /** It is no drift when this fact is new, or when its value rises. */
  mayGrow?: boolean;
  /** It is no drift when the baseline lacks this fact, since an earlier release may not have recorded it. */
  mayBeNew?: boolean;
  /** The probe is a check of its own: without a rule, the fact must be true in every run, also when recording. */
  mustBeTrue?: boolean;
  /** Why the probe could not establish the fact. The run then cannot tell, unless a rule ignores the fact. */
  whyUnknown?: string;
  /** How far the value may be from the baseline's where no rule says, such as `2%`. */
  tolerance?: string;
  /** The total that this fact counts towards. A rule on the total decides in its place. */
  partOf?: string;
  /** What to show beside a value that differs. */
  detail?: string;
  /** The pieces in which generated text was streamed. */
  pieces?: TextPiece[];
}

export interface TextPiece {
  text: string;
  tokens: number;
}

export interface Timing {
  value: number;
  unit: string;
  better: "higher" | "lower";
  /** A primary timing is shown even where no rule limits it. */
  primary: boolean;
}

export function latency(ms: number, { primary = true } = {}): Timing {
  return { value: ms, unit: "ms", better: "lower", primary };
}

export function unknownFact(whyUnknown: string): Fact {
  return { value: "unknown", whyUnknown };
}

/** Warns that a probe would not notice the fault that it is there to find. */
export function blindProbeWarning(message: string): Warning {
  return { code: "blind-probe", severity: "note", message };
}

/** Gives "LABEL 1", "LABEL 2" and so on, one for each item. */
export function numbered(label: string, items: readonly unknown[]): string[] {
  return items.map((_, index) => `${label} ${index + 1}`);
}
