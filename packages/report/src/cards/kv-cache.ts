// The headline of `llmkit size-kv-cache`.
import { formatBytes } from "@llmkit/core";
import type { Case } from "@llmkit/results";
import type { Extras } from "@llmkit/results/read-extras";
import { formatCount, formatFigure, joinPresent } from "../format.js";
import { formatPercent, tierFigure, tierTitle } from "../kv-tiers.js";
import type { Headline, Tile } from "../outline-types.js";

type Sizing = Extras["kvCache"];

export function kvCacheHeadline(sizing: Sizing, cases: Case[]): Headline {
  const { model, kvDtype, trace, deployment } = sizing;
  const judged = (deployment?.tiers ?? []).flatMap(({ verdict, ...tier }) =>
    verdict ? { ...tier, ...verdict } : [],
  );
  const verdicts = judged.map(
    ({ name, isWorthHaving }) => `${tierTitle(name)}: ${isWorthHaving ? "worth" : "not worth"} having`,
  );
  const tierTiles = judged.flatMap(({ name, capacityBytes }): Tile[] => {
    const added = tierFigure(cases, name, "added_hit_rate");
    if (added === undefined) return [];
    return [
      {
        label: `${tierTitle(name)} adds`,
        value: formatPercent(added),
        note: `with ${formatBytes(capacityBytes)}`,
      },
    ];
  });
  const notes = [
    `${model}, ${kvDtype} KV cache`,
    `${trace.name}, ${formatCount(trace.requests, "request")}`,
    deployment &&
      `${formatCount(deployment.replicas, "replica")} of ${deployment.layout.description}, at ${formatFigure(deployment.requestRate)} requests/s`,
    deployment && deployment.replicas > 1 && "prefix-aware routing is assumed",
  ];
  return {
    title: verdicts.length > 0 ? verdicts.join(". ") : curveTitle(sizing),
    note: joinPresent(notes, " · "),
    tiles: [...curveTiles(sizing), ...tierTiles],
    facts: judged.map(({ name, reason }) => ({ label: tierTitle(name), text: reason })),
  };
}

function curveTitle({ knee }: Sizing): string {
  if (!knee) return "No prompt repeats a prefix, so no cache gives a hit";
  return `A cache of ${formatBytes(knee.capacityBytes)} serves ${formatPercent(knee.hitRate)} of the prompt tokens`;
}

function curveTiles({ knee, ceiling }: Sizing): Tile[] {
  return Object.entries({ "Hits at the knee": knee, "Hits at the ceiling": ceiling }).flatMap(
    ([label, point]) =>
      point
        ? { label, value: formatPercent(point.hitRate), note: `with ${formatBytes(point.capacityBytes)}` }
        : [],
  );
}
