import { readExtras } from "@llmkit/results/read-extras";
import type { Block, Tone } from "../model.js";
import type { FullRun } from "../runs.js";

export function checks({ document }: FullRun): Block[] {
  const { checks = [] } = readExtras(document);
  if (checks.length === 0) return [];
  const toneOf = (status: string): Tone => (status === "ok" ? "good" : status === "broken" ? "bad" : "plain");
  return [
    {
      ...{ kind: "table", title: "What works on that machine", sources: [] },
      columns: ["Check", "Status", "Found", "Fix"],
      rows: checks.map(({ name, status, detail, fix = "" }) => [
        name,
        { text: status, tone: toneOf(status) },
        detail,
        fix,
      ]),
    },
  ];
}
