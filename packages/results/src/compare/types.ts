/** `same` means within the tolerance. */
export type Verdict = "better" | "worse" | "same" | "cannot-tell";

/** What a verdict is held to. Both are shares: 0.05 is 5%. */
export interface Criteria {
  tolerance: number;
  confidence: number;
}

/** What `compare` and `ab` found. */
export interface Comparison {
  /** The first of these that any case has: `worse`, `cannot-tell`, `better`, `same`. A new failure is `worse`. */
  verdict: Verdict;
  /** Why a gross regression could still hide. Empty if none could, and absent from an older comparison. */
  unchecked?: Doubt[];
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

/** A reason why a gross regression could hide. */
export interface Doubt {
  code: string;
  message: string;
  /** The name of the case that the doubt concerns. Absent when it concerns the whole comparison. */
  case?: string;
}

export interface WorkDifference {
  /** `truncated` fails the comparison: the new side's replies to the same requests are shorter. */
  kind: "dataset" | "truncated" | "output-tokens" | "input-tokens" | "failures";
  message: string;
  /** False where the difference could be chance, so that more runs may remove it. */
  isCertain: boolean;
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
  /**
   * The counts of failures, where either side has some. `all` means that nothing succeeded on the new side.
   * Either `isNew` or `all` makes the verdict `worse`.
   */
  failures?: { base: number; new: number; isNew: boolean; all?: boolean };
  /** Present where the sides did different work. No speed then has a change or a verdict. */
  workDifferences?: WorkDifference[];
  metrics: MetricComparison[];
}

export interface MetricComparison {
  name: string;
  unit: string;
  better?: "higher" | "lower";
  /** The metric decides the case's verdict. Tails and goodput do so, as well as the tool's own primary metrics. */
  primary: boolean;
  /** The metric is too noisy to be settled, so its `cannot-tell` counts only if its change is a gross regression. */
  alarmOnly?: boolean;
  /** The geometric mean of each side's repeats, or the plain mean if a repeat is 0 or less. */
  base: number;
  new: number;
  repeats: { base: number; new: number };
  /** The evidence: a value for each repeat, or for each run where a side has several. */
  runs?: { base: number[]; new: number[] };
  /** `new / base - 1`. Absent where there is no ratio, or the sides are unlike. */
  change?: number;
  /** The interval of `change`. Absent with too few repeats. */
  low?: number;
  high?: number;
  /** The p-value of there being no change. It is Holm-adjusted for a deciding metric. */
  pValue?: number;
  /** Absent where neither direction is better. */
  verdict?: Verdict;
  /** Why the verdict is `cannot-tell`. */
  reason?: string;
  /** Repeats a side that would probably settle a `cannot-tell`. */
  repeatsNeeded?: number;
  /** For a `cannot-tell`: the worst change in the metric's own interval, before Holm's correction. */
  worstCase?: number;
  /** The evidence leaves room for a gross regression. */
  unchecked?: boolean;
  /** Repeats a side that would probably rule out a gross regression, or else give a verdict. */
  repeatsToCheck?: number;
}

/** A value is absent on the side that lacks the key. */
export interface Difference {
  /** With dots for nested keys. */
  key: string;
  base?: unknown;
  new?: unknown;
}
