import type { Masker, SecretSources } from "@llmkit/core";
import { isServerFile } from "../recording/names.js";
import type { Recording } from "../recording/open.js";
import { compareFile } from "./file.js";
import { maskerFor } from "./masked.js";
import type { Findings, Side } from "./types.js";

// These differ on every run, or are shown as the engine.
const unremarkable = [
  "gpu_memory_free_gib_at_start",
  "hf_hub_offline",
  "models",
  "engine",
  "sglang",
  "llama-server",
  "vllm",
  "simulator",
];

export function noFindings(): Findings {
  return {
    files: [],
    timings: [],
    limits: [],
    failures: [],
    checked: 0,
    uncheckedLimits: [],
    notes: [],
    warnings: [],
  };
}

/** Without a baseline, it holds the new recording to the suite's absolute limits. */
export async function compareRecordings(
  old: Recording | undefined,
  fresh: Recording,
  only?: readonly string[],
  secrets: SecretSources = {},
): Promise<Findings> {
  const masker = await maskerFor(old ? [old, fresh] : [fresh], secrets);
  const findings = noFindings();
  const isWanted = (experiment: string): boolean => only?.includes(experiment) ?? true;
  findFailures(old, fresh, isWanted, findings);
  const sameSource = !old || sourceOf(old) === sourceOf(fresh);
  if (old) describeChanges(old, fresh, sameSource, findings);

  for (const name of [...new Set([...(old?.files.keys() ?? []), ...fresh.files.keys()])].sort()) {
    const [was, is] = [old?.files.get(name), fresh.files.get(name)];
    const either = is ?? was;
    if (!either || !isWanted(either.experiment)) continue;
    if (is) await compareFile(was, is, { sameSource, masker }, findings);
    if (!old || (was && is)) continue;

    const { experiment } = either;
    const lacking = (is ? old : fresh).manifest?.experiments.find((entry) => entry.name === experiment);
    if (isServerFile(either) && lacking?.attached) {
      findings.warnings.push({
        code: "not-comparable",
        case: name,
        message: `not compared: ${is ? "the baseline is of a running server; accept this recording to have this file" : "this run used a running server"}`,
      });
    } else if (either.kind === "ttft-idle" && !either.listed?.file.rules.length)
      findings.notes.push(`${name}, which has only timings, is ${is ? "extra" : "missing"}`);
    else findings.files.push({ file: name, experiment, status: is ? "extra" : "missing", differences: [] });
  }
  return maskFindings(findings, masker);
}

/** An older recording may hold a secret that its release did not mask. Names of files and experiments stay. */
function maskFindings(findings: Findings, masker: Masker): Findings {
  const withMaskedMessage = <Item extends { message: string }>(item: Item): Item => ({
    ...item,
    message: masker.mask(item.message),
  });
  return {
    ...findings,
    files: findings.files.map((file) => ({ ...file, differences: masker.maskStrings(file.differences) })),
    limits: findings.limits.map(withMaskedMessage),
    failures: findings.failures.map(withMaskedMessage),
    warnings: findings.warnings.map(withMaskedMessage),
    notes: masker.maskStrings(findings.notes),
  };
}

/** Finds the experiments that left nothing whole to compare, on either side. */
function findFailures(
  old: Recording | undefined,
  fresh: Recording,
  isWanted: (experiment: string) => boolean,
  { failures, notes }: Findings,
): void {
  for (const { name: experiment, status, error, crashed, files } of fresh.manifest?.experiments ?? []) {
    if (!isWanted(experiment)) continue;
    if (status !== "passed") failures.push({ experiment, message: error ?? "it has not run" });
    else if (crashed) notes.push(`${experiment}: the server crashed, which the suite tolerates`);
    else {
      // A file that only one side lacks is drift, but one that both lack would go unseen.
      const lost = files.filter(({ name }) => !fresh.files.has(name) && !old?.files.has(name));
      for (const { name: file } of lost)
        failures.push({ experiment, file, message: `${file} was recorded, but is not in ${fresh.folder}` });
    }
  }
  for (const { name: experiment, status, error } of old?.manifest?.experiments ?? []) {
    if (isWanted(experiment) && status !== "passed")
      failures.push({ experiment, message: `in the baseline, ${error ?? "it has not run"}` });
  }
}

function describeChanges(
  old: Recording,
  fresh: Recording,
  sameSource: boolean,
  { notes, warnings }: Findings,
): void {
  if (!sameSource)
    warnings.push({
      code: "not-comparable",
      message: `a ${sourceOf(old)} recording is compared with a ${sourceOf(fresh)} one`,
    });
  for (const [key, value] of Object.entries(old.environment)) {
    const [was, is] = [value, fresh.environment[key]].map((each) => JSON.stringify(each));
    if (is !== undefined && was !== is && !unremarkable.includes(key))
      notes.push(`environment: ${key} went from ${was} to ${is}`);
  }
  for (const { folder, strays } of [old, fresh]) {
    if (strays.length > 0)
      notes.push(
        `no experiment writes these files in ${folder}, so they are not compared: ${strays.join(", ")}`,
      );
  }
}

function sourceOf({ manifest }: Recording): Side["source"] {
  return manifest?.source ?? "measured";
}

export function sideOf(recording: Recording, only?: readonly string[]): Side {
  const { folder, manifest, environment } = recording;
  const engines = new Set(
    manifest?.experiments.flatMap(({ name, engine }) =>
      engine && (only?.includes(name) ?? true) ? engine : [],
    ),
  );
  const name = typeof environment.engine === "string" ? environment.engine : "sglang";
  const fallback = typeof environment[name] === "string" ? `${name} ${environment[name]}` : "unknown";
  return { folder, engine: [...engines].join(" and ") || fallback, source: sourceOf(recording) };
}
