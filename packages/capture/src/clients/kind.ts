import type { Session } from "./session.js";

export type FactValue = string | number | boolean;

/** Something about a server that should not change. */
export interface Fact {
  value: FactValue;
  /** A `command` is a line for a shell, and in `verbatim` text nothing was masked. */
  form?: "command" | "verbatim";
  /** It holds only between recordings that agree in these. */
  needsSame?: ("prompts" | "start")[];
  /** Its arrival, or a rise, is no drift. */
  mayGrow?: boolean;
  /** The total that it counts towards. A rule on the total decides in its place. */
  partOf?: string;
  /** What to show beside a value that differs. */
  detail?: string;
  /** For generated text: the pieces it came in. */
  pieces?: Piece[];
}

export interface Piece {
  text: string;
  tokens: number;
}

export interface Timing {
  value: number;
  unit: string;
  better: "higher" | "lower";
  /** Shown even where it has no limit. */
  primary: boolean;
}

/** What one file of a recording says. */
export interface Reading {
  facts?: [string, Fact][];
  timings?: [string, Timing][];
  /** The client ran to its end, but the server did none of its work. */
  isEmpty?: boolean;
  notes?: { code: string; message: string }[];
}

/** One kind of file: how to make it, and how to read it back. */
export interface Kind<Settings extends object = object> {
  /** Absent for the server's own files. Throws if the server does not do its part. */
  run?(session: Session, settings: Settings): Promise<void>;
  /** Throws, with the reason, for a file that is not what it should be. */
  read(path: string): Promise<Reading>;
  /** What a suite's rules can name. */
  names(settings: Settings): { facts: string[]; timings: string[] };
}

export function duration(value: number, primary = true): Timing {
  return { value, unit: "ms", better: "lower", primary };
}

export function numbered(label: string, items: readonly unknown[]): string[] {
  return items.map((_, index) => `${label} ${index + 1}`);
}
