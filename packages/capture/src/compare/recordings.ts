import { isServerFile } from "../recording/names.js";
import type { Recording } from "../recording/open.js";
import { compareFile } from "./file.js";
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

/** Without a baseline, it holds the new recording to the suite's absolute limits. */
export async function compareRecordings(
  old: Recording | undefined,
  fresh: Recording,
  only?: readonly string[],
): Promise<Findings> {
  const findings: Findings = { files: [], timings: [], limits: [], failures: [], notes: [], warnings: [] };
  const isWanted = (experiment: string): boolean => only?.includes(experiment) ?? true;
  for (const { name, status, error, crashed } of fresh.manifest?.experiments ?? []) {
    if (!isWanted(name)) continue;
    if (status !== "passed") findings.failures.push({ experiment: name, message: error ?? "it has not run" });
    if (crashed) findings.notes.push(`${name}: the server crashed, which the suite tolerates`);
  }
  const sameSource = !old || sourceOf(old) === sourceOf(fresh);
  if (old) describeChanges(old, fresh, sameSource, findings);

  for (const name of [...new Set([...(old?.files.keys() ?? []), ...fresh.files.keys()])].sort()) {
    const [was, is] = [old?.files.get(name), fresh.files.get(name)];
    const either = is ?? was;
    if (!either || !isWanted(either.experiment)) continue;
    if (is) await compareFile(was, is, sameSource, findings);
    if (!old || (was && is)) continue;

    const { experiment } = either;
    const lacking = (is ? old : fresh).manifest?.experiments.find((entry) => entry.name === experiment);
    if (isServerFile(either) && lacking?.attached) {
      findings.warnings.push({
        code: "not-comparable",
        case: name,
        message: `not compared: ${is ? "the baseline is of a running server; record it again to have this file" : "this run used a running server"}`,
      });
    } else if (either.kind === "ttft-idle")
      findings.notes.push(`${name}, which has only timings, is ${is ? "extra" : "missing"}`);
    else findings.files.push({ file: name, experiment, status: is ? "extra" : "missing", differences: [] });
  }
  return findings;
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
