/** `same` means within the tolerance. */
export type Verdict = "better" | "worse" | "same" | "cannot-tell";

/** What `compare` and `ab` found. */
export interface Comparison {
  /** `worse` on any regression or new failure; else `cannot-tell` if anything is open; else `better` or `same`. */
  verdict: Verdict;
  /** The largest change that counts as the same: 0.05 is 5%. */
  tolerance: number;
  confidence: number;
  base: ComparedSide;
  new: ComparedSide;
  cases: CaseComparison[];
  /** The names of cases without a partner. */
  onlyInBase: string[];
  onlyInNew: string[];
  environment: Difference[];
}

export interface ComparedSide {
  /** A file name or a command. */
  label: string;
  runIds: string[];
}

export interface CaseComparison {
  tool: string;
  name: string;
  verdict: Verdict;
  sources: { base: string; new: string };
  settings: Difference[];
  /** Failed requests, where either side has some. `isNew` fails the comparison. */
  failures?: { base: number; new: number; isNew: boolean };
  metrics: MetricComparison[];
}

export interface MetricComparison {
  name: string;
  unit: string;
  better?: "higher" | "lower";
  /** Only primary metrics decide the case's verdict. */
  primary: boolean;
  /** The geometric mean of each side's repeats, or the plain mean if a repeat is 0 or less. */
  base: number;
  new: number;
  repeats: { base: number; new: number };
  /** The evidence: a value for each repeat, or for each run where a side has several. */
  runs?: { base: number[]; new: number[] };
  /** `new / base - 1`. Absent where there is no ratio. */
  change?: number;
  /** The interval of `change`. Absent with too few repeats. */
  low?: number;
  high?: number;
  /** Of there being no change. Holm-adjusted for a primary metric. */
  pValue?: number;
  /** Absent where neither direction is better. */
  verdict?: Verdict;
  /** Why it cannot tell. */
  reason?: string;
  /** Repeats a side that would probably settle an open verdict. */
  repeatsNeeded?: number;
}

/** A value is absent on the side that lacks the key. */
export interface Difference {
  /** With dots for nested keys. */
  key: string;
  base?: unknown;
  new?: unknown;
}
