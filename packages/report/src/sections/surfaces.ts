// The Decode surface section: each main metric of a decode profile, on the axes that Dynamo's planner reads.
import type { Case } from "@llmkit/results";
import { readExtras } from "@llmkit/results/read-extras";
import { flawOf, mainMetrics, sourcesOf } from "../cases.js";
import { formatCount, formatFigure, joinPresent, titleOf, titleWithUnit } from "../format.js";
import { getOwn } from "../lists.js";
import type { Surface } from "../outline-types.js";
import type { DetailedRun } from "../run-types.js";

export function decodeSurfaces({ document }: DetailedRun): Surface[] {
  const { maxKvTokens, leaveOneOutError } = readExtras(document).profile ?? {};
  const decodeCases = document.cases.filter(isDecodePoint);
  const passed = decodeCases.filter((each) => !flawOf(each));
  if (passed.length === 0) return [];
  const failedCount = decodeCases.length - passed.length;
  const notes = [
    `${formatCount(passed.length, "point")}.`,
    failedCount > 0 && `${formatFigure(failedCount)} more failed, so the surface is a guess there.`,
    leaveOneOutError !== undefined && `Leave-one-out error: ${formatFigure(leaveOneOutError)}%.`,
  ];
  const kvCapacity = maxKvTokens && maxKvTokens >= 1 ? maxKvTokens : undefined;
  return mainMetrics(passed[0]).map(({ name, metric }) => ({
    kind: "surface",
    title: titleOf(name),
    sources: sourcesOf(passed),
    note: joinPresent(notes, " "),
    labels: {
      x: kvCapacity ? "KV cache in use (%)" : "KV tokens",
      y: "Context (tokens)",
      z: titleWithUnit(name, metric),
    },
    points: passed.flatMap((each) => {
      const z = getOwn(each.metrics, name)?.value;
      if (z === undefined) return [];
      return { ...positionOf(each, kvCapacity), z, hint: `${each.name}: ${formatFigure(z)} ${metric.unit}` };
    }),
  }));
}

function isDecodePoint({ params: { sweep, isl, osl, concurrency } }: Case): boolean {
  return sweep === "decode" && [isl, osl, concurrency].every(Number.isSafeInteger);
}

function positionOf({ params }: Case, kvCapacity: number | undefined): { x: number; y: number } {
  // While a request decodes, it holds its input and, on average, half of its output.
  const context = Number(params.isl) + Number(params.osl) / 2;
  const kvTokens = context * Number(params.concurrency);
  return { x: kvCapacity ? (100 * kvTokens) / kvCapacity : kvTokens, y: context };
}
