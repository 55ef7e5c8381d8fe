import { createResult } from "../create.js";
import type { ResultDocument } from "../document.js";
import { findResultFiles } from "../find-files.js";
import { separateDeployments } from "../foreign/deployments.js";
import { loadAnyResult } from "../foreign/load.js";
import { compareResults } from "./compare.js";
import { type CompareOptions, checkCompareOptions } from "./options.js";
import type { Comparison } from "./types.js";

/** Compares two files, or folders of runs, and gives a document of its own, with no cases. */
export async function compareFiles(
  base: string,
  next: string,
  options: CompareOptions = {},
): Promise<ResultDocument & { comparison: Comparison }> {
  checkCompareOptions(options);
  const sides = [await loadSide(base), await loadSide(next)];
  const [baseRuns, newRuns] = separateDeployments(sides);
  const labels = options.labels ?? { base, new: next };
  const { comparison, warnings } = compareResults(baseRuns, newRuns, { ...options, labels });
  const document = await createResult({ tool: "compare" });
  return { ...document, comparison, warnings };
}

async function loadSide(path: string): Promise<ResultDocument[]> {
  const documents: ResultDocument[] = [];
  for (const file of await findResultFiles([path])) documents.push(await loadAnyResult(file));
  // A verdict that was saved beside the runs describes the machine that compared them, and is no run.
  const runs = documents.filter(({ tool }) => tool !== "compare");
  return runs.length > 0 ? runs : documents;
}
