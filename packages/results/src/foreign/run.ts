import type { Distribution } from "../distribution.js";
import type { Case, Environment, MetricDefinition, Warning } from "../document.js";
import type { Fields } from "./fields.js";

/** One run of one workload, in llmkit's terms. It becomes a repeat. */
export interface Run {
  name: string;
  source: Case["source"];
  /** Only what the file tells. `null` is a param that llmkit would leave out. */
  params: Case["params"];
  /** Runs that differ here are not repeats of each other. */
  settings: Case["settings"];
  /** Nor are those that differ here. It is shown only then. */
  server?: Case["settings"];
  startedAt?: Date;
  durationS: number;
  complete: boolean;
  values: Record<string, number | undefined>;
  distributions?: Record<string, Distribution>;
  failures: NonNullable<Case["failures"]>;
  warnings: Warning[];
}

export interface Imported {
  /** Each list is the repeats of a case. */
  cases: Run[][];
  environment: Environment;
  /** About the whole file, by code. */
  warnings: Run["warnings"];
}

/** Reads the JSON of one program. */
export interface Importer {
  program: string;
  /** The llmkit tool that measures the same. */
  tool: string;
  metrics: Record<string, MetricDefinition>;
  recognises(document: Fields): boolean;
  read(documents: Fields[], file: ImportedFile): Imported;
}

export interface ImportedFile {
  /** The lines of text around the JSON. */
  notes: readonly string[];
  /** Counts and names a document that is not used, under the warning `code`. */
  leaveOut(document: Fields, reason: string, code: string): void;
  /** Counts and names a part of a document that is not used. `item` is its position there, from 1. */
  leaveOutPart(document: Fields, item: number, reason: string): void;
}
