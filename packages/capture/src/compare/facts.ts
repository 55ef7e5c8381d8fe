// Compares the facts of one file. Each fact is held to its rule's bounds, and then to the baseline's value, unless
// bounds without a tolerance take the baseline's place. A change is drift unless it is only in what was masked, is
// growth that the fact allows, or is part of a total that has a rule of its own. A fact that a probe
// could not establish is neither a match nor drift.
import type { Masker } from "@llmkit/core";
import type { FactDifference, FactValue } from "@llmkit/results";
import type { Fact, Precondition } from "../clients/kind.js";
import type { Rule } from "../recording/manifest.js";
import type { FilePair } from "./file-pair.js";
import { firstDifference } from "./first-token.js";
import { ABSENT, brokenBound, exceedsTolerance, hasBounds, ruleFor, rulesByName } from "./limits.js";
import { differOnlyInMasks, namesMaskedApart } from "./masked.js";

const WHY_NOT_COMPARED: Record<Precondition, string> = {
  prompts: "the original's prompts differ from ours; accept this recording",
  start: "only one of the servers was freshly started",
};

const MUST_BE_TRUE: Rule = { equals: "true" };

/** Gives the facts that drifted, and adds everything else that it finds to the pair's findings. */
export function compareFacts(pair: FilePair, masker: Masker): FactDifference[] {
  const { baseline, current, findings } = pair;
  const oldFacts = pair.before.facts ?? new Map<string, Fact>();
  const newFacts = pair.after.facts ?? new Map<string, Fact>();
  const rules = rulesByName("fact", [...oldFacts.keys(), ...newFacts.keys()], pair.rules);
  const maskedApart = namesMaskedApart(oldFacts, newFacts, masker);
  const unmet = unmetPreconditions(pair);
  const notCompared: Record<Precondition, string[]> = { prompts: [], start: [] };
  const differences: FactDifference[] = [];

  // A log with no facts still says that the server started with no error.
  const isLogCompared =
    baseline && current.kind === "log" && !ruleFor("fact", "logged *", pair.rules)?.ignore;
  if (isLogCompared) findings.checked++;

  for (const [name, suiteRule] of rules) {
    if (suiteRule?.ignore) continue;
    const oldFact = oldFacts.get(name);
    const newFact = newFacts.get(name);
    if (newFact?.whyUnknown) {
      const message = newFact.whyUnknown;
      findings.uncheckedLimits.push({
        experiment: current.experiment,
        file: current.name,
        fact: name,
        message,
      });
      continue;
    }
    const rule = newFact?.mustBeTrue && !hasBounds(suiteRule) ? MUST_BE_TRUE : suiteRule;
    const recorded = oldFact?.value ?? ABSENT;
    const now = newFact?.value ?? ABSENT;
    if (hasBounds(rule)) checkBounds(pair, name, newFact, rule);
    if (!baseline || (hasBounds(rule) && rule?.tolerance === undefined)) continue;

    const precondition = newFact?.needsSame?.find((each) => unmet.includes(each));
    if (precondition) {
      notCompared[precondition].push(name);
      continue;
    }
    if (!hasBounds(rule) && (oldFact || newFact)) findings.checked++;
    if (isSame(recorded, now, rule?.tolerance ?? newFact?.tolerance)) continue;

    if (maskedApart.has(name) || (oldFact && newFact && differOnlyInMasks(oldFact, newFact, masker))) {
      // A name that each side has in its own form is noted once.
      if (newFact) findings.notes.push(`${current.name}: ${name} differs only in what is masked`);
      continue;
    }
    const hasGrown = newFact?.mayGrow && (!oldFact || Number(now) > Number(recorded));
    const totalHasRule = newFact?.partOf !== undefined && rules.get(newFact.partOf) !== undefined;
    const isNew = newFact?.mayBeNew && !oldFact;
    if (hasGrown || isNew || (totalHasRule && !rule)) {
      const change = oldFact ? `went from ${recorded} to ${now}` : "was added";
      findings.notes.push(`${current.name}: ${name} ${change}`);
      continue;
    }
    differences.push({ fact: name, recorded, now, details: detailsOf(oldFact, newFact) });
  }
  warnOfNotCompared(pair, notCompared);
  return differences;
}

function unmetPreconditions({ baseline, current }: FilePair): Precondition[] {
  const unmet: Precondition[] = [];
  // Only llmkit's own files are listed in a manifest.
  if (Boolean(baseline?.listed) !== Boolean(current.listed)) unmet.push("prompts");
  if (Boolean(baseline?.listed?.experiment.attached) !== Boolean(current.listed?.experiment.attached)) {
    unmet.push("start");
  }
  return unmet;
}

function checkBounds({ current, findings }: FilePair, name: string, fact?: Fact, rule?: Rule): void {
  const value = fact?.value ?? ABSENT;
  findings.checked++;
  const bound = brokenBound(value, rule);
  if (!bound) return;
  const reason = fact?.mustBeTrue && fact.detail ? ` (${fact.detail})` : "";
  const message = `${name} is ${value}, but must be ${bound}${reason}`;
  findings.limits.push({ experiment: current.experiment, file: current.name, message });
}

function isSame(recorded: FactValue, now: FactValue, tolerance: Rule["tolerance"]): boolean {
  if (tolerance === undefined || typeof recorded !== "number" || typeof now !== "number") {
    return recorded === now;
  }
  return !exceedsTolerance(Math.abs(now - recorded), recorded, tolerance);
}

function detailsOf(oldFact?: Fact, newFact?: Fact): string[] {
  if (oldFact?.pieces && newFact?.pieces) {
    const recorded = { text: String(oldFact.value), pieces: oldFact.pieces };
    const now = { text: String(newFact.value), pieces: newFact.pieces };
    return [firstDifference(recorded, now)];
  }
  const details: string[] = [];
  if (oldFact?.detail) details.push(`was ${oldFact.detail}`);
  if (newFact?.detail) details.push(`now ${newFact.detail}`);
  return details;
}

function warnOfNotCompared(
  { current, findings }: FilePair,
  notCompared: Record<Precondition, string[]>,
): void {
  for (const [precondition, names] of Object.entries(notCompared)) {
    if (names.length === 0) continue;
    findings.warnings.push({
      code: "not-comparable",
      severity: "inconclusive",
      case: current.name,
      message: `not compared: ${names.join(", ")} (${WHY_NOT_COMPARED[precondition as Precondition]})`,
    });
  }
}
