// Renders documents for the tests. Each is labelled with its position, as `0.json`.
import type { ResultDocument } from "../../results/src/index.js";
import { outlineOf } from "../src/outline.js";
import { renderReport } from "../src/report.js";
import { collectRuns } from "../src/runs.js";

async function* inputsOf(documents: ResultDocument[]) {
  yield* documents.map((document, at) => ({ label: `${at}.json`, document }));
}

export function markdownOf(...documents: ResultDocument[]): Promise<string> {
  return renderReport(inputsOf(documents), { format: "markdown" });
}

export function pageOf(...documents: ResultDocument[]): Promise<string> {
  return renderReport(inputsOf(documents), { format: "html" });
}

export async function plotsOf(...documents: ResultDocument[]) {
  const { sections } = outlineOf("", await collectRuns(inputsOf(documents), documents.length));
  const blocks = sections.flatMap(({ groups }) => groups).flatMap((group) => group.blocks);
  return blocks.filter((block) => block.kind === "plot");
}
