// Compares two recordings file by file, and notes the failed experiments and the changes of environment.
import type { Masker, SecretSources } from "@llmkit/core";
import { engines } from "@llmkit/engines";
import type { CaptureFindings, RecordingSide } from "@llmkit/results";
import { KIT_ENGINE } from "../recording/kit.js";
import { isServerFile } from "../recording/names.js";
import { type RecordedFile, type Recording, sourceOf } from "../recording/open.js";
import { compareFile } from "./file.js";
import { maskerFor } from "./masked.js";

/** The keys of environment.json whose change gets no note. */
const UNNOTED_KEYS: string[] = [
  // These may differ on every run.
  "gpu_memory_free_gib_at_start",
  "hf_hub_offline",
  "models",
  // The report has a line of its own for the engine and its version.
  "engine",
  ...engines.filter(({ owner }) => owner !== undefined).map(({ name }) => name),
];

export function noFindings(): CaptureFindings {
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

/** Without a baseline, it holds the current recording to the suite's bounds alone. */
export async function compareRecordings(
  baseline: Recording | undefined,
  current: Recording,
  experiments: readonly string[],
  secrets: SecretSources = {},
): Promise<CaptureFindings> {
  const masker = await maskerFor(baseline ? [baseline, current] : [current], secrets);
  const findings = noFindings();
  const isSameSource = !baseline || sourceOf(baseline) === sourceOf(current);
  addFailures(baseline, current, experiments, findings);
  if (baseline) addChanges(baseline, current, findings);

  const names = new Set([...(baseline?.files.keys() ?? []), ...current.files.keys()]);
  for (const name of [...names].sort()) {
    const oldFile = baseline?.files.get(name);
    const newFile = current.files.get(name);
    if (newFile) {
      if (!experiments.includes(newFile.experiment)) continue;
      await compareFile(oldFile, newFile, { isSameSource, masker, findings });
      if (baseline && !oldFile) addUnpairedFile(newFile, "extra", baseline, findings);
    } else if (oldFile && experiments.includes(oldFile.experiment)) {
      addUnpairedFile(oldFile, "missing", current, findings);
    }
  }
  return maskFindings(findings, masker);
}

/** Judges a file that only one recording has. `lacking` is the other recording. */
function addUnpairedFile(
  file: RecordedFile,
  status: "extra" | "missing",
  lacking: Recording,
  findings: CaptureFindings,
): void {
  const { name, experiment } = file;
  const usedRunningServer = lacking.manifest?.experiments.find(
    (entry) => entry.name === experiment,
  )?.attached;
  if (isServerFile(file) && usedRunningServer) {
    const reason =
      status === "extra"
        ? "the baseline is of a running server; accept this recording to have this file"
        : "this run used a running server";
    const message = `not compared: ${reason}`;
    findings.warnings.push({ code: "not-comparable", severity: "inconclusive", case: name, message });
  } else if (file.kind === "ttft-idle" && !file.listed?.file.rules.length) {
    findings.notes.push(`${name}, which has only timings, is ${status}`);
  } else {
    findings.files.push({ file: name, experiment, status, differences: [] });
  }
}

/** Finds the experiments that left nothing whole to compare, on either side. */
function addFailures(
  baseline: Recording | undefined,
  current: Recording,
  experiments: readonly string[],
  { failures, notes }: CaptureFindings,
): void {
  const entriesOf = (recording?: Recording) =>
    (recording?.manifest?.experiments ?? []).filter(({ name }) => experiments.includes(name));
  for (const { name: experiment, status, error = "it has not run", crashed, files } of entriesOf(current)) {
    if (status !== "passed") {
      failures.push({ experiment, message: error });
    } else if (crashed) {
      notes.push(`${experiment}: the server crashed, which the suite tolerates`);
    } else {
      // A file that only one side lacks is drift, but one that both lack would go unseen.
      const lost = files.filter(({ name }) => !current.files.has(name) && !baseline?.files.has(name));
      for (const { name: file } of lost) {
        failures.push({ experiment, file, message: `${file} was recorded, but is not in ${current.folder}` });
      }
    }
  }
  for (const { name: experiment, status, error = "it has not run" } of entriesOf(baseline)) {
    if (status !== "passed") failures.push({ experiment, message: `in the baseline, ${error}` });
  }
}

/** Notes what differs between the recordings outside their experiments' files. */
function addChanges(baseline: Recording, current: Recording, { notes, warnings }: CaptureFindings): void {
  if (sourceOf(baseline) !== sourceOf(current)) {
    const message = `a ${sourceOf(baseline)} recording is compared with a ${sourceOf(current)} one`;
    warnings.push({ code: "not-comparable", severity: "inconclusive", message });
  }
  for (const [key, value] of Object.entries(baseline.environment)) {
    if (UNNOTED_KEYS.includes(key) || current.environment[key] === undefined) continue;
    const before = JSON.stringify(value);
    const after = JSON.stringify(current.environment[key]);
    if (before !== after) notes.push(`environment: ${key} went from ${before} to ${after}`);
  }
  for (const { folder, strays } of [baseline, current]) {
    if (strays.length === 0) continue;
    notes.push(
      `no experiment writes these files in ${folder}, so they are not compared: ${strays.join(", ")}`,
    );
  }
}

/** An older recording may hold a secret that its release did not mask. Names of files and experiments stay. */
function maskFindings(findings: CaptureFindings, masker: Masker): CaptureFindings {
  const withMaskedMessage = <Item extends { message: string }>(item: Item): Item => ({
    ...item,
    message: masker.mask(item.message),
  });
  return {
    ...findings,
    files: findings.files.map((file) => ({ ...file, differences: masker.maskStrings(file.differences) })),
    limits: findings.limits.map(withMaskedMessage),
    failures: findings.failures.map(withMaskedMessage),
    uncheckedLimits: findings.uncheckedLimits.map(withMaskedMessage),
    warnings: findings.warnings.map(withMaskedMessage),
    notes: masker.maskStrings(findings.notes),
  };
}

/** How a report describes a recording, as far as these experiments go. */
export function sideOf(recording: Recording, experiments: readonly string[]): RecordingSide {
  const { folder, manifest, environment } = recording;
  const entries = (manifest?.experiments ?? []).filter(({ name }) => experiments.includes(name));
  const versions = new Set(entries.flatMap(({ engine }) => engine || []));
  const engine = [...versions].join(" and ") || engineInEnvironment(environment);
  return { folder, engine, source: sourceOf(recording) };
}

/** environment.json has the engine's version under the engine's name. The Python kit's does not say which that is. */
function engineInEnvironment(environment: Record<string, unknown>): string {
  const name = typeof environment.engine === "string" ? environment.engine : KIT_ENGINE;
  return typeof environment[name] === "string" ? `${name} ${environment[name]}` : "unknown";
}
