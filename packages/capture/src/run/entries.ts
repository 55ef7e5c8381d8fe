// Makes the manifest's entries. Saved recordings hold the two hashes here, so what goes into them must not change.
import { flagValue, hashOfJson, stampOf } from "@llmkit/core";
import type { CaptureSettings } from "../options.js";
import type { ExperimentEntry, FileEntry } from "../recording/manifest.js";
import type { PlannedExperiment, PlannedFile, RunPlan } from "../suite/types.js";
import { recordedCommand } from "./server.js";

const HASH_LENGTH = 16;
/** A load's paths differ from one checkout to the next, so they are no part of its workload. */
const PATH_KEYS = ["dataset-path", "tokenizer"];

/** The entry of an experiment that is yet to run. `identity` stands for the engine and the machine. */
export function pendingEntry(
  plan: RunPlan,
  experiment: PlannedExperiment,
  { model, repeat }: CaptureSettings,
  identity: unknown,
): ExperimentEntry {
  const { name, launch, expect, startError, files } = experiment;
  const command = launch && recordedCommand(launch);
  // A wrapper script or a config file changes the server under the same command.
  const inputs = [launch?.model, ...(launch?.command ?? []), flagValue(launch?.args ?? [], ["--config"])];
  const stamps = inputs.map((path) => path && stampOf(path, launch?.cwd));
  const clients = files.map((file) => [file.name, file.settings]);
  return {
    name,
    status: "pending",
    fingerprint: hashOf([identity, command, stamps, model, expect, startError, clients, plan.seed, repeat]),
    attached: !launch,
    command,
    files: files.map((file) => fileEntryOf(file, experiment)),
  };
}

function fileEntryOf({ name, kind, settings, rules }: PlannedFile, { masker }: PlannedExperiment): FileEntry {
  const workload = Object.entries(settings).filter(([key]) => !PATH_KEYS.includes(key));
  return {
    name,
    kind,
    workload: hashOf(workload.sort()),
    // A rule is held to masked facts, so a secret in it must be masked alike.
    rules: rules.map((rule) => (rule.equals ? { ...rule, equals: masker.mask(rule.equals) } : rule)),
  };
}

function hashOf(value: unknown): string {
  return hashOfJson(value, HASH_LENGTH);
}
