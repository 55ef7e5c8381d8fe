// Compares one file of two recordings, or holds one file to its limits alone.
import type { Masker } from "@llmkit/core";
import type { Fact, Reading } from "../clients/kind.js";
import type { Rule } from "../recording/manifest.js";
import { type RecordedFile, readFacts } from "../recording/open.js";
import { firstDifference } from "./first-token.js";
import { ABSENT, brokenBound, exceeds, hasBounds, ruleFor, withRules } from "./limits.js";
import { differOnlyInMasks, namesMaskedApart, showsSecret } from "./masked.js";
import type { Difference, Findings } from "./types.js";

interface Pair {
  /** The two sides of the file. */
  old?: RecordedFile;
  fresh: RecordedFile;
  before: Reading;
  after: Reading;
  rules: readonly Rule[];
  masker: Masker;
  findings: Findings;
}

/** Adds to `findings`. `sameSource` is false when only one side is simulated. */
export async function compareFile(
  old: RecordedFile | undefined,
  fresh: RecordedFile,
  { sameSource, masker }: { sameSource: boolean; masker: Masker },
  findings: Findings,
): Promise<void> {
  const [before, after] = [old ? await readFacts(old) : {}, await readFacts(fresh)];
  const { name: file, experiment } = fresh;
  for (const { code, message } of after.notes ?? []) findings.warnings.push({ code, message, case: file });
  for (const { code, message } of before.notes ?? []) {
    if (!after.notes?.some((note) => note.code === code))
      findings.warnings.push({ code, message: `in the baseline, ${message}`, case: file });
  }
  if (fresh.listed?.experiment.status !== "failed") {
    if (after.problem && !old)
      findings.failures.push({ experiment, file, message: `${file}: ${after.problem}` });
    // Against a baseline that has tokens, this shows as drift.
    if (after.isEmpty && (!old || before.isEmpty))
      findings.failures.push({ experiment, file, message: `${file}: the server produced no tokens` });
  }

  if (before.facts?.some(([, fact]) => showsSecret(fact, masker))) {
    const message =
      "the baseline shows a secret in this command; accept a new recording, and replace the secret";
    findings.warnings.push({ code: "secret-in-baseline", message, case: file });
  }

  const rules = fresh.listed?.file.cut ? [] : ((fresh.listed ?? old?.listed)?.file.rules ?? []);
  const pair: Pair = { old, fresh, before: before.problem ? {} : before, after, rules, masker, findings };
  const isWhole = !before.problem && !after.problem;
  const differences = after.problem ? [] : compareFacts(isWhole ? pair : { ...pair, old: undefined });
  if (!after.problem) compareTimings(pair, sameSource);
  if (!old) return;
  // Two failures never match: neither says how the server behaves.
  if (!isWhole)
    differences.push({
      fact: "outcome",
      recorded: before.problem ?? "fine",
      now: after.problem ?? "fine",
      details: [],
    });
  if (differences.length > 0 || fresh.kind !== "ttft-idle") {
    findings.files.push({
      file,
      experiment,
      status: differences.length > 0 ? "drift" : "match",
      differences,
    });
  }
}

function compareFacts({ old, fresh, before, after, rules, masker, findings }: Pair): Difference[] {
  const [olds, news] = [new Map(before.facts), new Map(after.facts)];
  const unlike = {
    prompts: !old?.listed !== !fresh.listed,
    start: Boolean(old?.listed?.experiment.attached) !== Boolean(fresh.listed?.experiment.attached),
  };
  const differences: Difference[] = [];
  const skipped = { prompts: [] as string[], start: [] as string[] };
  const maskedApart = namesMaskedApart(olds, news, masker);
  const ruled = new Map(withRules("fact", [...olds.keys(), ...news.keys()], rules));
  // A log says by its silence too that the server started with no error.
  if (old && fresh.kind === "log" && !ruleFor("fact", "logged *", rules)?.ignore) findings.checked++;
  for (const [name, rule] of ruled) {
    if (rule?.ignore) continue;
    if (hasBounds(rule)) findings.checked++;
    const [was, is] = [olds.get(name), news.get(name)];
    const [recorded, now] = [was?.value ?? ABSENT, is?.value ?? ABSENT];
    const wanted = brokenBound(now, rule);
    if (wanted)
      findings.limits.push({
        experiment: fresh.experiment,
        file: fresh.name,
        message: `${name} is ${now}, but must be ${wanted}`,
      });
    if (!old || (hasBounds(rule) && rule?.tolerance === undefined)) continue;

    const reason = is?.needsSame?.find((need) => unlike[need]);
    const hasGrown = is?.mayGrow && (!was || Number(now) > Number(recorded));
    const totalDecides = !rule && ruled.get(is?.partOf ?? "") !== undefined;
    if (!reason && !hasBounds(rule) && (was || is)) findings.checked++;
    if (reason) skipped[reason].push(name);
    else if (isSame(recorded, now, rule)) continue;
    else if (maskedApart.has(name) || (was && is && differOnlyInMasks(was, is, masker))) {
      // A name that both sides have in their own forms is noted once.
      if (is) findings.notes.push(`${fresh.name}: ${name} differs only in what is masked`);
    } else if (hasGrown || totalDecides) {
      findings.notes.push(`${fresh.name}: ${name} ${was ? `went from ${recorded} to ${now}` : "was added"}`);
    } else differences.push({ fact: name, recorded, now, details: detailsOf(was, is) });
  }
  const reasons = {
    prompts: "the original's prompts differ from ours; accept this recording",
    start: "only one of the servers was freshly started",
  };
  for (const need of ["prompts", "start"] as const) {
    if (skipped[need].length === 0) continue;
    findings.warnings.push({
      code: "not-comparable",
      case: fresh.name,
      message: `not compared: ${skipped[need].join(", ")} (${reasons[need]})`,
    });
  }
  return differences;
}

function isSame(recorded: Fact["value"], now: Fact["value"], { tolerance }: Rule = {}): boolean {
  if (tolerance === undefined || typeof recorded !== "number" || typeof now !== "number")
    return recorded === now;
  return !exceeds(Math.abs(now - recorded), recorded, tolerance);
}

function detailsOf(was?: Fact, is?: Fact): string[] {
  if (was?.pieces && is?.pieces) {
    return [
      firstDifference(
        { text: String(was.value), pieces: was.pieces },
        { text: String(is.value), pieces: is.pieces },
      ),
    ];
  }
  return [was?.detail && `was ${was.detail}`, is?.detail && `now ${is.detail}`].flatMap((text) => text || []);
}

function compareTimings({ old, fresh, before, after, rules, findings }: Pair, sameSource: boolean): void {
  const { name: file, experiment } = fresh;
  // Another client, workload or kind of server gives other times, which say nothing of a change.
  const isAlike = sameSource && old?.listed?.file.workload === fresh.listed?.file.workload;
  const [olds, news] = [new Map(isAlike ? before.timings : []), new Map(after.timings)];
  for (const [timing, rule] of withRules("timing", [...olds.keys(), ...news.keys()], rules)) {
    const [recorded, is] = [olds.get(timing)?.value, news.get(timing)];
    const breaks = (wanted: string): number =>
      findings.limits.push({
        experiment,
        file,
        message: `${timing} is ${is ? `${is.value} ${is.unit}` : ABSENT}, but must be ${wanted}`,
      });
    if (is && (is.primary || rule))
      findings.timings.push({ file, timing, unit: is.unit, better: is.better, recorded, now: is.value });

    const wanted = brokenBound(is?.value ?? ABSENT, rule);
    if (wanted) breaks(wanted);
    const hasTolerance = rule?.tolerance !== undefined;
    if (hasBounds(rule) || (hasTolerance && recorded !== undefined)) findings.checked++;
    if (rule?.tolerance === undefined || !old) continue;
    if (recorded === undefined) {
      const message = `the limit on ${timing} has no like figure in the baseline`;
      findings.warnings.push({ code: "not-comparable", case: file, message });
      findings.uncheckedLimits.push({ experiment, file, message });
    } else if (
      !is ||
      exceeds(is.better === "lower" ? is.value - recorded : recorded - is.value, recorded, rule.tolerance)
    ) {
      breaks(`at most ${rule.tolerance} worse than ${recorded}`);
    }
  }
}
