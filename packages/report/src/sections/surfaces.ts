import { readExtras } from "@llmkit/results/read-extras";
import { flawOf, leadMetrics, own, sourcesOf } from "../cases.js";
import type { Surface } from "../model.js";
import type { FullRun } from "../runs.js";
import { counted, figure, labelOf, titleOf } from "../words.js";

/** On the axes of the profile that Dynamo's planner reads. */
export function surfaces({ document }: FullRun): Surface[] {
  const { maxKvTokens, leaveOneOutError } = readExtras(document).profile ?? {};
  const decode = document.cases.filter(
    ({ params: { sweep, isl, osl, concurrency } }) =>
      sweep === "decode" && [isl, osl, concurrency].every(Number.isSafeInteger),
  );
  const passed = decode.filter((each) => !flawOf(each));
  if (passed.length === 0) return [];
  const failed = decode.length - passed.length;
  const note = [
    `${counted(passed.length, "point")}.`,
    failed > 0 && `${figure(failed)} more failed, so the surface is a guess there.`,
    leaveOneOutError !== undefined && `Leave-one-out error: ${figure(leaveOneOutError)}%.`,
  ];
  const capacity = maxKvTokens && maxKvTokens >= 1 ? maxKvTokens : undefined;
  return leadMetrics(passed[0]).map(([name, metric]) => ({
    kind: "surface",
    title: titleOf(name),
    sources: sourcesOf(passed),
    note: note.filter(Boolean).join(" "),
    labels: [capacity ? "KV cache in use (%)" : "KV tokens", "Context (tokens)", labelOf(name, metric)],
    points: passed.flatMap((each) => {
      const z = own(each.metrics, name)?.value;
      const context = Number(each.params.isl) + Number(each.params.osl) / 2;
      const tokens = context * Number(each.params.concurrency);
      if (z === undefined) return [];
      return {
        x: capacity ? (100 * tokens) / capacity : tokens,
        y: context,
        z,
        hint: `${each.name}: ${figure(z)} ${metric.unit}`,
      };
    }),
  }));
}
