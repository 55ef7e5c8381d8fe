import type { ResultDocument, Warning } from "../document.js";
import { ResultError } from "../error.js";
import { migrate } from "../migrate.js";
import { warningsFrom } from "../warnings.js";
import { openCase } from "./compare-case.js";
import { differencesOf } from "./differences.js";
import { noiseDoubt } from "./gate.js";
import { judge, overall } from "./judge.js";
import { matchWorkloads, whyUnmatched } from "./match.js";
import { type CompareOptions, checkCompareOptions, checkNames } from "./options.js";
import {
  addedCaseFailures,
  inheritedWarnings,
  routeFailures,
  runFailures,
  stoppedEarly,
} from "./run-warnings.js";
import { isSearchTrial, type Run, separateRuns, type Workload, workloadsOf } from "./sides.js";
import type { Comparison, Doubt } from "./types.js";

/** One run, or a list of runs. A run that gave several documents is a list itself. */
export type ComparedRuns = ResultDocument | readonly (ResultDocument | Run)[];

const NAMED_CASES = 10;

/** Judges `next` against `base`. A side is one run, whose repeats are the evidence, or several that count once each. */
export function compareResults(
  base: ComparedRuns,
  next: ComparedRuns,
  options: CompareOptions = {},
): { comparison: Comparison; warnings: Warning[] } {
  const { tolerance, confidence } = checkCompareOptions(options);
  const { metrics, ignoreParams = [], paired = false, labels = { base: "base", new: "new" } } = options;
  const baseRuns = paired ? runsOf(base) : separateRuns(runsOf(base), labels.base);
  const newRuns = paired ? runsOf(next) : separateRuns(runsOf(next), labels.new);
  if (paired && baseRuns.length !== newRuns.length)
    throw new ResultError(
      "not-comparable",
      `${baseRuns.length} and ${newRuns.length} runs do not make pairs`,
    );
  const before = baseRuns.flat();
  const after = newRuns.flat();
  const baseWork = workloadsOf(baseRuns, ignoreParams);
  const newWork = workloadsOf(newRuns, ignoreParams);
  const { pairs, onlyInBase, onlyInNew } = matchWorkloads(baseWork, newWork);
  const broken = [...runFailures(before, after), ...routeFailures(before, after)];
  const stops = [...stoppedEarly(before, "base"), ...stoppedEarly(after, "new")];
  if (pairs.length === 0 && broken.length === 0 && stops.length === 0) {
    const empty = (baseWork.length === 0 && labels.base) || (newWork.length === 0 && labels.new);
    const cause = empty ? `${empty} has none` : whyUnmatched(baseWork[0], newWork);
    throw new ResultError("not-comparable", `no case is on both sides: ${cause}`);
  }
  if (pairs.length > 0) checkNames(options, [...before, ...after], pairs.flat());
  // Two searches try different rates, and their answers are what is compared.
  const missing = onlyInBase.filter((each) => !isSearchTrial(each));
  const added = onlyInNew.filter((each) => !isSearchTrial(each));
  broken.push(...added.flatMap(addedCaseFailures));

  const open = pairs.map((pair) => openCase(pair, { metrics, paired, confidence }));
  judge(
    open.flatMap(({ readings }) => readings),
    { tolerance, confidence },
  );
  const cases = open.map(({ close }) => close());
  // With chosen metrics, a case that has none of them is of no interest, unless it failed.
  const deciding = cases.filter(
    (each) => each.verdict !== "cannot-tell" || each.metrics.some(({ primary }) => primary),
  );
  const runDoubts = warningsFrom({
    "case-missing": missing.length > 0 && `the new side lacks ${listOf(missing)}`,
    "no-baseline": added.length > 0 && `the base lacks ${listOf(added)}; measure it again with the new cases`,
    "nothing-compared": deciding.length === 0 && broken.length === 0 && "no deciding metric is on both sides",
  });
  const unchecked: Doubt[] = [
    ...stops,
    ...[...runDoubts, ...open.flatMap(({ doubts }) => doubts)].map(({ severity: _, ...doubt }) => doubt),
    ...cases.flatMap((each) => noiseDoubt(each, tolerance)),
  ];
  const comparison: Comparison = {
    verdict: overall([
      ...deciding.map(({ verdict }) => verdict),
      broken.length > 0 ? "worse" : undefined,
      unchecked.length > 0 ? "cannot-tell" : undefined,
    ]),
    unchecked,
    tolerance,
    confidence,
    base: { label: labels.base, runIds: before.map(({ runId }) => runId) },
    new: { label: labels.new, runIds: after.map(({ runId }) => runId) },
    cases,
    onlyInBase: onlyInBase.map(({ name }) => name),
    onlyInNew: onlyInNew.map(({ name }) => name),
    environment: differencesOf(
      before.map(({ environment }) => environment),
      after.map(({ environment }) => environment),
    ),
  };
  const warnings = [
    ...broken,
    ...runDoubts,
    ...open.flatMap((each) => each.warnings),
    ...inheritedWarnings(before, "base"),
    ...inheritedWarnings(after, "new"),
  ];
  return { comparison, warnings };
}

function runsOf(side: ComparedRuns): Run[] {
  return "cases" in side ? [[migrate(side)]] : side.map((run) => [run].flat().map(migrate));
}

function listOf(workloads: readonly Workload[]): string {
  const names = workloads.slice(0, NAMED_CASES).map(({ name }) => name);
  return names.join("; ") + (workloads.length > NAMED_CASES ? " and more" : "");
}
