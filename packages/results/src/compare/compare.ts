import type { ResultDocument, Warning } from "../document.js";
import { ResultError } from "../error.js";
import { warningsFrom } from "../warnings.js";
import { openCase } from "./compare-case.js";
import { differencesOf } from "./differences.js";
import { judge, overall } from "./judge.js";
import { matchWorkloads, whyUnmatched } from "./match.js";
import { type CompareOptions, checkCompareOptions, checkNames } from "./options.js";
import { addedCaseFailures, inheritedWarnings, newRunFailures } from "./run-warnings.js";
import { separateRuns, type Workload, workloadsOf } from "./sides.js";
import type { Comparison } from "./types.js";

/** Judges `next` against `base`. A side is one run, whose repeats are the evidence, or several that count once each. */
export function compareResults(
  base: ResultDocument | readonly ResultDocument[],
  next: ResultDocument | readonly ResultDocument[],
  options: CompareOptions = {},
): { comparison: Comparison; warnings: Warning[] } {
  const { tolerance, confidence } = checkCompareOptions(options);
  const { metrics, ignoreParams = [], paired = false, labels = { base: "base", new: "new" } } = options;
  const [before, after] = [
    paired ? [base].flat() : separateRuns([base].flat(), labels.base),
    paired ? [next].flat() : separateRuns([next].flat(), labels.new),
  ];
  if (paired && before.length !== after.length)
    throw new ResultError("not-comparable", `${before.length} and ${after.length} runs do not make pairs`);
  const [baseWork, newWork] = [before, after].map((side) => workloadsOf(side, ignoreParams));
  const { pairs, onlyInBase, onlyInNew } = matchWorkloads(baseWork, newWork);
  const broken = newRunFailures(before, after);
  if (pairs.length === 0 && broken.length === 0) {
    const empty = (baseWork.length === 0 && labels.base) || (newWork.length === 0 && labels.new);
    const cause = empty ? `${empty} has none` : whyUnmatched(baseWork[0], newWork);
    throw new ResultError("not-comparable", `no case is on both sides: ${cause}`);
  }
  if (pairs.length > 0) checkNames(options, [...before, ...after], pairs.flat());
  broken.push(...onlyInNew.flatMap(addedCaseFailures));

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
  const doubted = open.some(({ warnings }) => warnings.some(({ code }) => code !== "params-unconfirmed"));
  const names = (workloads: Workload[]): string[] => workloads.map(({ name }) => name);
  const stopped = [...before, ...after].some(({ error }) => error);
  const comparison: Comparison = {
    verdict: overall([
      ...deciding.map(({ verdict }) => verdict),
      broken.length > 0 ? "worse" : undefined,
      onlyInBase.length > 0 || stopped || doubted ? "cannot-tell" : undefined,
    ]),
    ...{ tolerance, confidence },
    base: { label: labels.base, runIds: before.map(({ runId }) => runId) },
    new: { label: labels.new, runIds: after.map(({ runId }) => runId) },
    ...{ cases, onlyInBase: names(onlyInBase), onlyInNew: names(onlyInNew) },
    environment: differencesOf(
      before.map(({ environment }) => environment),
      after.map(({ environment }) => environment),
    ),
  };
  const missing = onlyInBase.length > 0 && `the new side lacks ${names(onlyInBase).slice(0, 10).join("; ")}`;
  const warnings = [
    ...broken,
    ...warningsFrom({ "case-missing": missing && missing + (onlyInBase.length > 10 ? " and more" : "") }),
    ...open.flatMap((each) => each.warnings),
    ...inheritedWarnings(before, "base"),
    ...inheritedWarnings(after, "new"),
  ];
  return { comparison, warnings };
}
