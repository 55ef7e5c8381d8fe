// Gathers all that is known before the first launch. A dry run goes no further.
import { describeCommand, LauncherError } from "@llmkit/launcher";
import type { Warning } from "@llmkit/results";
import { describeMachine, usableCpus } from "@llmkit/system";
import { launchAt } from "../engines/command.js";
import { adapterOf } from "../engines/list.js";
import { TunerError } from "../error.js";
import type { ModelFacts } from "../model/facts.js";
import { readModel } from "../model/read.js";
import type { TunerOptions, TunerSettings, TuningSubject } from "../options.js";
import { estimateMemory, type MemoryEstimate } from "../search/estimate.js";
import type { ServerOptionName } from "../server-options.js";
import { resolveSettings } from "../settings.js";
import { worldOf } from "../simulate/launch.js";
import type { SimulatedWorld } from "../simulate/world.js";
import { inspectMachine, type TuningMachine, withGpusInBusOrder } from "./hardware.js";

export interface TuningJob extends TuningSubject {
  machine: TuningMachine;
  estimate: MemoryEstimate;
  /** Present in a simulated run. */
  world?: SimulatedWorld;
  warnings: Warning[];
}

export async function prepareJob(options: TunerOptions): Promise<TuningJob> {
  const settings = await withGpusInBusOrder(resolveSettings(options));
  const [model, machine] = await Promise.all([readModel(settings), inspectMachine(settings)]);
  const gpuBytes = machine.foundGpus.flatMap(({ memoryBytes }) => memoryBytes ?? []);
  const subject = { settings: withModelDefaults(settings, model, options), model, gpuBytes };
  checkCommand(subject);
  return {
    ...subject,
    machine,
    estimate: estimateMemory(subject, machine.capacityBytes),
    world: settings.simulate ? worldOf(subject, machine.capacityBytes ?? 0) : undefined,
    warnings: [
      ...(await settingWarnings(settings, machine)),
      ...sharedMemoryWarnings(machine),
      ...modelWarnings(model),
    ],
  };
}

/** An option that the user gave stays, even if its value is the default. */
function withModelDefaults(settings: TunerSettings, model: ModelFacts, options: TunerOptions): TunerSettings {
  const adapter = adapterOf(settings.engine);
  const modelDefaults = adapter.defaultsFor?.(model) ?? {};
  const names = Object.keys(modelDefaults) as ServerOptionName[];
  const atDefault = names.filter((name) => settings[name] === adapter.defaults[name]);
  const replaced = atDefault.map((name) => [name, options[name] ?? modelDefaults[name]]);
  return { ...settings, ...Object.fromEntries(replaced) };
}

/** Refuses now what the launcher would refuse at the first launch. */
function checkCommand(subject: TuningSubject): void {
  try {
    describeCommand(launchAt(subject, { step: 0, poolTokens: subject.settings.maxTotalTokens }, "trial"));
  } catch (error) {
    if (!(error instanceof LauncherError)) throw error;
    if (error.option === "env" && error.problem) throw TunerError.invalidOption("env", error.problem);
    throw TunerError.blameOption("serverArgs", error.message);
  }
}

async function settingWarnings(settings: TunerSettings, { hardware }: TuningMachine): Promise<Warning[]> {
  const { cpuThreads = 0, numaNodes = 0 } = settings;
  const messages: string[] = [];
  // A described or simulated GPU is not in this machine, so this machine's CPUs say nothing.
  const isThisMachine = hardware.source === "found" || hardware.source === "unknown";
  if (isThisMachine && cpuThreads > usableCpus()) {
    messages.push(`${cpuThreads} CPU threads are more than the ${usableCpus()} here`);
  }
  if (isThisMachine && numaNodes > 1) {
    const nodesHere = (await describeMachine()).numaNodes ?? Infinity;
    if (numaNodes > nodesHere) messages.push(`${numaNodes} NUMA nodes are more than the ${nodesHere} here`);
  }
  const engineMessage = adapterOf(settings.engine).findOddSetting?.(settings);
  if (engineMessage) messages.push(engineMessage);
  return messages.map((message) => ({ code: "odd-setting", severity: "note", message }));
}

function sharedMemoryWarnings({ foundGpus }: TuningMachine): Warning[] {
  const gpu = foundGpus.find(({ memoryBytes }) => memoryBytes === undefined);
  if (!gpu) return [];
  const message = `the ${gpu.name} shares the host's memory, so experts on the CPU free none of it, and its use cannot be watched`;
  return [{ code: "shared-memory", severity: "inconclusive", message }];
}

function modelWarnings({ warning, isRough, unreadLayers }: ModelFacts): Warning[] {
  const warnings: Warning[] = [];
  if (warning) warnings.push({ ...warning, severity: "inconclusive" });
  if (isRough) {
    const message = unreadLayers
      ? `${unreadLayers}, so the KV pool's size and the estimate are left out, and the search may take more launches`
      : "the model's layout is not known, so the estimate may be far off and cost more launches";
    warnings.push({ code: "rough-estimate", severity: "note", message });
  }
  return warnings;
}
