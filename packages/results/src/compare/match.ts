import { canonical } from "@llmkit/core";
import type { Workload } from "./sides.js";

export interface Matching {
  pairs: [Workload, Workload][];
  onlyInBase: Workload[];
  onlyInNew: Workload[];
}

/** Equal params match. An imported case matches on the params that both have, if that leaves no choice. */
export function matchWorkloads(base: readonly Workload[], next: readonly Workload[]): Matching {
  const waiting = new Map<string, Workload[]>();
  const identityOf = ({ tool, params }: Workload): string => canonical([tool, params]);
  for (const each of next) waiting.set(identityOf(each), [...(waiting.get(identityOf(each)) ?? []), each]);
  const partners = new Map(base.map((each) => [each, waiting.get(identityOf(each))?.shift()]));

  const looseBase = base.filter((each) => !partners.get(each));
  const looseNew = [...waiting.values()].flat();
  for (const each of looseBase) {
    const candidates = looseNew.filter((other) => couldBe(each, other));
    if (candidates.length === 1 && looseBase.filter((rival) => couldBe(rival, candidates[0])).length === 1)
      partners.set(each, candidates[0]);
  }
  const taken = new Set(partners.values());
  return {
    pairs: [...partners].filter((pair): pair is [Workload, Workload] => pair[1] !== undefined),
    onlyInBase: base.filter((each) => !partners.get(each)),
    onlyInNew: next.filter((each) => !taken.has(each)),
  };
}

function couldBe(a: Workload, b: Workload): boolean {
  return (a.imported || b.imported) && a.tool === b.tool && conflicts(a, b).length === 0;
}

function conflicts(a: Workload, b: Workload): string[] {
  const partial = a.imported || b.imported;
  return [...new Set([...Object.keys(a.params), ...Object.keys(b.params)])].filter(
    (key) =>
      (!partial || (key in a.params && key in b.params)) &&
      canonical(a.params[key]) !== canonical(b.params[key]),
  );
}

/** The params that an imported partner could not confirm. */
export function unconfirmedParams(a: Workload, b: Workload): string[] {
  return Object.keys({ ...a.params, ...b.params }).filter((key) => key in a.params !== key in b.params);
}

/** What keeps `base` from the case of the new side that is most like it. */
export function whyUnmatched(base: Workload, next: readonly Workload[]): string {
  const sameTool = next.filter(({ tool }) => tool === base.tool);
  if (sameTool.length === 0) return `one is from ${base.tool} and the other from ${next[0].tool}`;
  const [nearest] = sameTool.sort((a, b) => conflicts(base, a).length - conflicts(base, b).length);
  const shown = (value: unknown): string => canonical(value)?.slice(0, 60) ?? "absent";
  const differing = conflicts(base, nearest).map(
    (key) => `${key} is ${shown(base.params[key])} against ${shown(nearest.params[key])}`,
  );
  return differing.join(", ") || "the imported file does not say which of several cases it measured";
}
