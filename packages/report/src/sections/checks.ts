// The Checks section: what `llmkit doctor` found.
import type { CheckStatus } from "@llmkit/results";
import { readExtras } from "@llmkit/results/read-extras";
import { getOwn } from "../lists.js";
import type { Table, Tone } from "../outline-types.js";
import type { DetailedRun } from "../run-types.js";

const TONES: Record<CheckStatus, Tone> = { ok: "good", unavailable: "plain", broken: "bad" };

export function checkTables({ document }: DetailedRun): Table[] {
  const { checks = [] } = readExtras(document);
  if (checks.length === 0) return [];
  const table: Table = {
    kind: "table",
    title: "What works on that machine",
    sources: [],
    columns: ["Check", "Status", "Found", "Fix"],
    isStacked: true,
    rows: checks.map(({ name, status, detail, fix = "" }) => [
      name,
      { text: status, tone: getOwn(TONES, status) ?? "plain" },
      detail,
      fix,
    ]),
  };
  return [table];
}
