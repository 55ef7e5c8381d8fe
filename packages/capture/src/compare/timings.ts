// Compares the timings of one file. A timing is only shown, unless a rule gives it bounds or a tolerance.
import type { Timing } from "../clients/kind.js";
import type { FilePair } from "./file-pair.js";
import { ABSENT, brokenBound, exceedsTolerance, hasBounds, rulesByName } from "./limits.js";

/** Adds to the pair's findings. */
export function compareTimings(pair: FilePair, isSameSource: boolean): void {
  const { baseline, current, findings } = pair;
  const { name: file, experiment } = current;
  // Another client, workload or kind of server gives other times, which say nothing of a change.
  const isComparable = isSameSource && baseline?.listed?.file.workload === current.listed?.file.workload;
  const oldTimings = new Map(isComparable ? pair.before.timings : undefined);
  const newTimings = new Map(pair.after.timings);

  const rules = rulesByName("timing", [...oldTimings.keys(), ...newTimings.keys()], pair.rules);
  for (const [name, rule] of rules) {
    const recorded = oldTimings.get(name)?.value;
    const timing = newTimings.get(name);
    if (timing && (timing.primary || rule)) {
      const { unit, better, value } = timing;
      findings.timings.push({ file, timing: name, unit, better, recorded, now: value });
    }
    const addBrokenLimit = (limit: string): void => {
      const figure = timing ? `${timing.value} ${timing.unit}` : ABSENT;
      findings.limits.push({ experiment, file, message: `${name} is ${figure}, but must be ${limit}` });
    };

    const bound = brokenBound(timing?.value ?? ABSENT, rule);
    if (bound) addBrokenLimit(bound);
    const tolerance = rule?.tolerance;
    if (hasBounds(rule) || (tolerance !== undefined && recorded !== undefined)) findings.checked++;
    if (tolerance === undefined || !baseline) continue;

    if (recorded === undefined) {
      const message = `the limit on ${name} has no like figure in the baseline`;
      findings.warnings.push({ code: "not-comparable", severity: "inconclusive", case: file, message });
      findings.uncheckedLimits.push({ experiment, file, message });
    } else if (!timing || exceedsTolerance(worseningOf(timing, recorded), recorded, tolerance)) {
      addBrokenLimit(`at most ${tolerance} worse than ${recorded}`);
    }
  }
}

/** How much worse a timing is than the baseline's. It is negative for one that got better. */
function worseningOf({ value, better }: Timing, recorded: number): number {
  return better === "lower" ? value - recorded : recorded - value;
}
