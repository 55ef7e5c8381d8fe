import { createHash } from "node:crypto";
import { flagValue, stampOf } from "@llmkit/core";
import type { CaptureOptions } from "../options.js";
import type { ExperimentEntry, Manifest } from "../recording/manifest.js";
import type { Plan, PlannedExperiment } from "../suite/plan.js";
import { recordedCommand } from "./server.js";

function hashOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);
}

/** The manifest's entry for an experiment that is yet to run. `identity` stands for the engine and the machine. */
export function pendingEntry(
  plan: Plan,
  experiment: PlannedExperiment,
  options: CaptureOptions,
  identity: unknown,
): ExperimentEntry {
  const { name, launch, expect, startError, files, masker } = experiment;
  const command = launch && recordedCommand(launch);
  // A wrapper script or a config file changes the server under the same command.
  const inputs = [launch?.model, ...(launch?.command ?? []), flagValue(launch?.args ?? [], ["--config"])];
  const stamps = inputs.map((path) => path && stampOf(path, launch?.cwd));
  const work = files.map((file) => [file.name, file.settings]);
  return {
    name,
    status: "pending",
    fingerprint: hashOf([
      identity,
      command,
      stamps,
      options.model,
      expect,
      startError,
      work,
      plan.seed,
      options.repeat ?? 1,
    ]),
    attached: !launch,
    command,
    files: files.map(({ name, kind, settings, rules }) => ({
      name,
      kind,
      // Paths differ from one checkout to the next.
      workload: hashOf(
        Object.entries(settings)
          .filter(([key]) => key !== "dataset-path" && key !== "tokenizer")
          .sort(),
      ),
      // A rule is held to masked facts, so a secret in it must be masked alike.
      rules: rules.map((rule) => (rule.equals ? { ...rule, equals: masker.mask(rule.equals) } : rule)),
    })),
  };
}

/** The earlier run's entry where it passed and nothing has changed since, under today's rules. */
export function resumedEntry(
  pending: ExperimentEntry,
  earlier: Manifest | undefined,
): ExperimentEntry | undefined {
  const old = earlier?.experiments.find(({ name }) => name === pending.name);
  if (old?.status !== "passed" || old.fingerprint !== pending.fingerprint) return undefined;
  return { ...old, files: pending.files.map((file, index) => ({ ...file, cut: old.files[index]?.cut })) };
}
