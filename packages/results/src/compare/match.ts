// Pairs each workload of the base with the same workload of the new side. Workloads match if their tool and params
// are equal. An imported workload may lack params, so it matches on those that both sides record, as long as neither
// side has a second workload that would match as well.
import { canonical } from "@llmkit/core";
import { identityOf, type Sides, type Workload } from "./workloads.js";

const MAX_QUOTED_CHARACTERS = 60;

export interface Matching {
  pairs: Sides<Workload>[];
  onlyInBase: Workload[];
  onlyInNew: Workload[];
}

export function matchWorkloads({ base, next }: Sides<readonly Workload[]>): Matching {
  const partners = exactPartners(base, next);
  const exactlyMatched = new Set(partners.values());
  const unmatchedBase = base.filter((workload) => !partners.has(workload));
  const unmatchedNew = next.filter((workload) => !exactlyMatched.has(workload));
  for (const workload of unmatchedBase) {
    const candidates = unmatchedNew.filter((other) => couldMatch(workload, other));
    if (candidates.length !== 1) continue;
    const rivals = unmatchedBase.filter((other) => other !== workload && couldMatch(other, candidates[0]));
    if (rivals.length === 0) partners.set(workload, candidates[0]);
  }

  const matched = new Set(partners.values());
  return {
    pairs: base.flatMap((workload) => {
      const partner = partners.get(workload);
      return partner ? { base: workload, next: partner } : [];
    }),
    onlyInBase: base.filter((workload) => !partners.has(workload)),
    onlyInNew: next.filter((workload) => !matched.has(workload)),
  };
}

/** The partner of each workload of the base that has one with equal params. Repeated workloads match in order. */
function exactPartners(base: readonly Workload[], next: readonly Workload[]): Map<Workload, Workload> {
  const waiting = new Map<string, Workload[]>();
  for (const workload of next) {
    const identity = identityOf(workload);
    waiting.set(identity, [...(waiting.get(identity) ?? []), workload]);
  }
  const partners = new Map<Workload, Workload>();
  for (const workload of base) {
    const partner = waiting.get(identityOf(workload))?.shift();
    if (partner) partners.set(workload, partner);
  }
  return partners;
}

function couldMatch(a: Workload, b: Workload): boolean {
  return (a.isImported || b.isImported) && a.tool === b.tool && conflictingParams(a, b).length === 0;
}

function conflictingParams(a: Workload, b: Workload): string[] {
  const absentIsUnknown = a.isImported || b.isImported;
  return paramNamesOf(a, b).filter((name) => {
    if (absentIsUnknown && !isInBoth(name, a, b)) return false;
    return canonical(a.params[name]) !== canonical(b.params[name]);
  });
}

/** The params that only one of two matched workloads records. */
export function unconfirmedParams({ base, next }: Sides<Workload>): string[] {
  return paramNamesOf(base, next).filter((name) => !isInBoth(name, base, next));
}

function paramNamesOf(a: Workload, b: Workload): string[] {
  return Object.keys({ ...a.params, ...b.params });
}

function isInBoth(name: string, a: Workload, b: Workload): boolean {
  return name in a.params && name in b.params;
}

/** Says what sets `base` apart from the workload of the new side that is most like it. */
export function whyUnmatched(
  base: Workload,
  next: readonly Workload[],
): { cause: string; isAboutParams?: true } {
  const sameTool = next.filter(({ tool }) => tool === base.tool);
  if (sameTool.length === 0) return { cause: `one is from ${base.tool} and the other from ${next[0].tool}` };

  const distanceTo = (other: Workload): number => conflictingParams(base, other).length;
  const [nearest] = sameTool.sort((a, b) => distanceTo(a) - distanceTo(b));
  const conflicts = conflictingParams(base, nearest);
  if (conflicts.length === 0)
    return { cause: "the imported file does not say which of several cases it measured" };
  const cause = conflicts
    .map((name) => `${name} is ${quoteParam(base, name)} against ${quoteParam(nearest, name)}`)
    .join(", ");
  return { cause, isAboutParams: true };
}

function quoteParam({ params }: Workload, name: string): string {
  return canonical(params[name])?.slice(0, MAX_QUOTED_CHARACTERS) ?? "absent";
}
