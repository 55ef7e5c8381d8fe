// All that is known before the first launch.
import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { resolve } from "node:path";
import { findProgram, pythonOf, pythonVersions, stampOf } from "@llmkit/core";
import { describeCommand, LauncherError } from "@llmkit/launcher";
import type { Warning } from "@llmkit/results";
import { describeMachine, usableCpus } from "@llmkit/system";
import type { Subject } from "../engines/adapter.js";
import { launchAt } from "../engines/command.js";
import { engines } from "../engines/index.js";
import { invalidOption, TunerError } from "../error.js";
import { readModel } from "../model/facts.js";
import type { TunerOptions } from "../options.js";
import { type Estimate, estimateMemory } from "../search/estimate.js";
import { type Settings, settle } from "../settings.js";
import { worldOf } from "../simulate/launch.js";
import type { World } from "../simulate/world.js";
import { inspectHardware, type Machine } from "./hardware.js";

/** Inherited variables that can change what fits. */
const TELLING_VARIABLE = /^(CUDA|HIP|ROCR|NCCL|PYTORCH|SGL|SGLANG|KT|VLLM|LLAMA|GGML|LD)_|^PYTHONPATH$/;

export interface Job extends Subject {
  hardware: Machine;
  estimate: Estimate;
  /** Present in a simulated run. */
  world?: World;
  warnings: Warning[];
}

export async function prepareJob(options: TunerOptions): Promise<Job> {
  const settings = settle(options);
  const [model, hardware] = await Promise.all([readModel(settings), inspectHardware(settings)]);
  // The fork refuses flashinfer for these, and picks a backend by itself.
  if (
    /gpt_oss|llama4/.test(model.type ?? "") &&
    settings.attentionBackend === engines[settings.engine].defaults.attentionBackend
  )
    settings.attentionBackend = options.attentionBackend;
  const subject = { settings, model };
  try {
    describeCommand(launchAt(subject, { step: 0, poolTokens: settings.maxTotalTokens }, true));
  } catch (error) {
    if (!(error instanceof LauncherError)) throw error;
    throw invalidOption(error.option === "env" ? "env" : "serverArgs", error.message);
  }
  const warnings = await settingWarnings(settings, hardware);
  if (model.warning) warnings.push(model.warning);
  if (model.isRough)
    warnings.push({
      code: "rough-estimate",
      message: model.unreadLayers
        ? `${model.unreadLayers}, so the KV pool's size and the estimate are left out, and the search may take more launches`
        : "the model's layout is not known, so the estimate may be far off and cost more launches",
    });
  return {
    ...subject,
    hardware,
    estimate: estimateMemory(subject, hardware.capacityBytes),
    world: settings.simulate ? worldOf(subject, hardware.capacityBytes ?? 0) : undefined,
    warnings,
  };
}

async function settingWarnings(settings: Settings, { source }: Machine): Promise<Warning[]> {
  const {
    cpuThreads = 0,
    numaNodes = 0,
    ktGpuPrefillThreshold: threshold = 0,
    chunkedPrefillSize,
  } = settings;
  const here = source === "found" || source === "unknown";
  const nodes = here && numaNodes > 1 ? ((await describeMachine()).numaNodes ?? Infinity) : Infinity;
  const messages = [
    here && cpuThreads > usableCpus() && `${cpuThreads} CPU threads are more than the ${usableCpus()} here`,
    numaNodes > nodes && `${numaNodes} NUMA nodes are more than the ${nodes} here`,
    threshold > chunkedPrefillSize &&
      `no batch reaches the GPU prefill threshold of ${threshold}, since a step has at most ${chunkedPrefillSize} tokens`,
  ];
  return messages.flatMap((message) => (message ? { code: "odd-setting", message } : []));
}

/** Refuses what only a real launch would trip over. Gives the engine's versions, and a hash of all that decides a trial. */
export async function identifyJob(
  job: Job,
): Promise<{ versions: Record<string, unknown>; fingerprint: string }> {
  const { settings, model, hardware } = job;
  const launch = launchAt(job, { step: 0, poolTokens: 0 }, true);
  const engine = settings.simulate ? { versions: {} } : await inspectEngine(job, launch.command?.[0] ?? "");
  const inherited = Object.entries(process.env).filter(
    ([name]) => TELLING_VARIABLE.test(name) && !/KEY|TOKEN$/.test(name),
  );
  const { nominalSizes, warning: _, ...facts } = model;
  // The pool is left out, because each trial states its own and all of them inform the forecast.
  const parts = [
    describeCommand(launch),
    {
      ...facts,
      ...nominalSizes,
      stamps: [model.path, settings.weightsPath, ...inputsIn(settings.serverArgs)].map(
        (path) => path && stampsOf(path),
      ),
    },
    [engine, hardware.identity, settings.probeTokens, job.world],
    settings.simulate ? [] : inherited.sort(),
  ];
  const fingerprint = createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 12);
  return { versions: engine.versions, fingerprint };
}

async function inspectEngine({ settings, model, hardware }: Job, name: string) {
  const { engine, tensorParallelSize } = settings;
  const { programOption: option, installHint } = engines[engine];
  const missing = (what: string): TunerError =>
    new TunerError("engine-missing", `${what}; ${installHint}`, { option });
  const program = findProgram(name, settings);
  if (!program) throw missing(`${name} is no executable file, nor a command on PATH`);
  const python = await pythonOf(program, settings);
  const versions = python ? await pythonVersions(python, settings) : {};

  if (engine === "llama-server" && !/\.gguf$/i.test(model.path))
    throw invalidOption(
      "model",
      "llama-server needs a GGUF file; a config.json does only for a dry or simulated run",
    );
  const weights = settings.weightsPath ?? model.path;
  if (engine === "ktransformers" && !existsSync(weights))
    throw invalidOption(
      "weightsPath",
      `KTransformers reads its CPU experts from a folder, and ${weights} is none`,
    );
  if (hardware.found.length > 0 && hardware.found.length < tensorParallelSize)
    throw invalidOption(
      "tensorParallelSize",
      `tensorParallelSize is ${tensorParallelSize}, but only ${hardware.found.length} GPUs are visible`,
    );
  return { versions, stamp: stampOf(program) };
}

/** What may be a path to a draft model, an adapter or a config. A log changes by itself. */
function inputsIn(args: readonly string[]): string[] {
  const words = args.flatMap((arg) => arg.split(/(?<=^--[\w-]+)=/));
  return words.filter((word, at) => !word.startsWith("-") && !/log|dump|cache/.test(words[at - 1] ?? ""));
}

/** Of a file, or of the weights and configs in a folder. */
function stampsOf(path: string): (string | undefined)[] {
  try {
    const names = readdirSync(path).filter((name) =>
      /\.(safetensors|gguf|bin|pt)$|^(hf_quant_)?config\.json$/.test(name),
    );
    return names.sort().map((name) => stampOf(name, resolve(path)));
  } catch {
    return [stampOf(path)];
  }
}
