// An importer turns another program's JSON into runs in llmkit's terms. assemble.ts makes a document of those.
import type { Distribution } from "../distribution.js";
import type { Case, Environment, FailureGroup, MetricDefinition, Warning } from "../document.js";
import type { Fields } from "./fields.js";

export type Params = Case["params"];

/** One run of one workload. It becomes a repeat of a case. */
export interface ImportedRun {
  name: string;
  source: Case["source"];
  /** Only what the file tells. `null` is a param that llmkit would leave out. */
  params: Params;
  /** Runs whose settings differ are not repeats of each other. */
  settings: Case["settings"];
  /**
   * Further facts about what was measured, such as the server's flags. Runs that differ in them are not repeats
   * either, but a fact reaches the case only if it is needed to tell two cases apart.
   */
  deployment?: Case["settings"];
  startedAt?: Date;
  durationS: number;
  complete: boolean;
  /** By metric name. */
  values: Record<string, number | undefined>;
  distributions?: Record<string, Distribution>;
  failures: FailureGroup[];
  warnings: Warning[];
}

export interface ImportedRuns {
  /** Each list holds the repeats of one case. */
  cases: ImportedRun[][];
  environment: Environment;
  /** The warnings that concern the whole file. */
  warnings: Warning[];
}

/** Reads the JSON of one program. */
export interface Importer {
  program: string;
  /** The llmkit tool that measures the same thing. */
  tool: string;
  metrics: Record<string, MetricDefinition>;
  recognises(document: Fields): boolean;
  read(documents: Fields[], file: ImportedFile): ImportedRuns;
}

export interface ImportedFile {
  /** The lines of text around the JSON. */
  notes: readonly string[];
  /** Counts and names a document that is not used, under the warning `code`. */
  leaveOut(document: Fields, reason: string, code: string): void;
  /** Counts and names a part of a document that is not used. `item` is its position there, from 1. */
  leaveOutPart(document: Fields, item: number, reason: string): void;
}
