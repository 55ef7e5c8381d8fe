// Gives each planned file the suite's rules that concern it. A rule that concerns nothing could never fail, so it is
// refused.
import { kinds } from "../clients/index.js";
import { matches } from "../compare/pattern.js";
import type { Rule } from "../recording/manifest.js";
import type { LoadedSuite, PlannedExperiment, PlannedFile } from "./types.js";

/** A rule as a suite has it, with the patterns that choose its files. */
interface SuiteRule extends Rule {
  experiment?: string;
  client?: string;
}

/** The key with which each list's rules name their figure. */
const SUBJECT_KEYS = { facts: "fact", timings: "timing" } as const;

export function assignRules(loaded: LoadedSuite, experiments: PlannedExperiment[]): void {
  for (const list of ["facts", "timings"] as const) {
    const rules: SuiteRule[] = loaded.suite[list] ?? [];
    for (const [index, rule] of rules.entries()) assignRule(loaded, experiments, list, index, rule);
  }
}

function assignRule(
  { file }: LoadedSuite,
  experiments: PlannedExperiment[],
  list: keyof typeof SUBJECT_KEYS,
  index: number,
  suiteRule: SuiteRule,
): void {
  /** Keeps the items that have a name that the rule's pattern under `key` matches. */
  function narrow<Item>(
    key: "experiment" | "client" | "fact" | "timing",
    items: Item[],
    namesOf: (item: Item) => string[],
  ): Item[] {
    const pattern = suiteRule[key] ?? "*";
    const kept = items.filter((item) => namesOf(item).some((name) => mayMatch(pattern, name)));
    if (kept.length > 0) return kept;
    const known = [...new Set(items.flatMap(namesOf))].join(", ") || "none";
    throw file.errorAt([list, index, key], `matches no ${key}; known: ${known}`);
  }

  const figuresOf = ({ kind, settings }: PlannedFile): string[] => kinds[kind].names(settings)[list];
  const experimentFiles = narrow("experiment", experiments, ({ name }) => [name]).flatMap(
    ({ files }) => files,
  );
  const clientFiles = narrow("client", experimentFiles, ({ client }) => [client]);
  const concerned = narrow(SUBJECT_KEYS[list], clientFiles, figuresOf);

  const { experiment: _experiment, client: _client, ...rule } = suiteRule;
  const problem = findProblem(rule);
  if (problem) throw file.errorAt([list, index], problem);
  for (const { rules } of concerned) rules.push(rule);
}

/** A name that ends in `*` stands for those that only a recording can tell, such as a server's metrics. */
function mayMatch(pattern: string, name: string): boolean {
  return matches(pattern, name) || (name.endsWith("*") && pattern.startsWith(name.slice(0, -1)));
}

function findProblem({ timing, ignore, equals, tolerance, min, max }: Rule): string | undefined {
  const hasLimit = [equals, tolerance, min, max].some((limit) => limit !== undefined);
  if (timing !== undefined && !hasLimit) return "needs a tolerance, a min or a max";
  if (ignore && hasLimit) return "cannot both ignore a fact and limit it";
  if (min !== undefined && max !== undefined && min > max) return "has a min above its max";
  return undefined;
}
