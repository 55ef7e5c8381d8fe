// vLLM saves each run to a file of its own, so the folder of one side of a comparison may hold several deployments.
// The metadata that tells them apart becomes a param on every side, so that each deployment is compared with itself.
// Metadata that differs only between the sides, such as a version, is what is being compared, and stays a setting.
import { groupBy } from "@llmkit/core";
import type { Case, ResultDocument } from "../document.js";
import { differingKeys, flatSettings, isMetadataKey, labelOf } from "./metadata.js";

export function separateDeployments(sides: readonly ResultDocument[][]): ResultDocument[][] {
  const keys = [...new Set(sides.flatMap(distinguishingMetadata))];
  return sides.map((side) =>
    side.map((document) => (isImported(document) ? withMetadataAsParams(document, keys) : document)),
  );
}

function isImported({ importedFrom }: ResultDocument): boolean {
  return importedFrom !== undefined;
}

/** The metadata keys that differ between a side's runs of one workload, or that a file has already made params. */
function distinguishingMetadata(side: readonly ResultDocument[]): string[] {
  const cases = side.filter(isImported).flatMap((document) => document.cases);
  return groupBy(cases, ({ params }) => params).flatMap((sameParams) => {
    const differing = differingKeys(sameParams.map(({ settings }) => flatSettings(settings)));
    return [...Object.keys(sameParams[0].params), ...differing].filter(isMetadataKey);
  });
}

function withMetadataAsParams(document: ResultDocument, keys: readonly string[]): ResultDocument {
  const cases = document.cases.map((each) => caseWithMetadataAsParams(each, keys));
  const newNames = new Map(document.cases.map(({ name }, index) => [name, cases[index].name]));
  const warnings = document.warnings.map((warning) => {
    const newName = warning.case === undefined ? undefined : newNames.get(warning.case);
    return newName === undefined ? warning : { ...warning, case: newName };
  });
  return { ...document, cases, warnings };
}

function caseWithMetadataAsParams(measured: Case, keys: readonly string[]): Case {
  const settings = flatSettings(measured.settings);
  const params = { ...measured.params };
  let name = measured.name;
  for (const key of keys) {
    if (key in params) continue;
    params[key] = settings[key] ?? null;
    if (params[key] === null) continue;
    const label = ` ${labelOf(key, params[key])}`;
    if (!measured.name.includes(label)) name += label;
  }
  return { ...measured, name, params };
}
