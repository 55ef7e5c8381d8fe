// Checks the options that choose a backend against each other and against this machine, without opening one.
import { checkOptions } from "@llmkit/core";
import { describeNumaNode, usableCpus } from "@llmkit/system";
import { ExpertError } from "../error.js";
import { backendOptions } from "../option-table.js";
import type { BackendName, KernelName } from "./names.js";
import type { BackendOptions } from "./types.js";

export interface NumaPlacement {
  node: number;
  /** The node's CPUs that this process may use. */
  cpus: number[];
}

export interface BackendSettings {
  backend: BackendName | "auto";
  /** A number is a GPU's index. */
  device: "auto" | "cpu" | number;
  kernel?: KernelName;
  threads: number;
  /** The number of CPUs that the affinity mask, the cgroup quota and the NUMA node leave to those threads. */
  cpus: number;
  placement?: NumaPlacement;
}

export function checkBackendOptions(given: BackendOptions): BackendSettings {
  const options = checkOptions(backendOptions, given, ExpertError);
  const { kernel, numaNode } = options;
  const device = parseDevice(options.device);

  // Only the native backend has kernels and NUMA placement, so either option selects it.
  let { backend } = options;
  if (kernel !== undefined || numaNode !== undefined) {
    if (backend !== "auto" && backend !== "native") {
      const option = kernel === undefined ? "numaNode" : "kernel";
      throw ExpertError.invalidOption(option, `applies to the native backend, not ${backend}`);
    }
    backend = "native";
  }
  if (typeof device === "number" && (backend === "native" || backend === "wasm")) {
    const message = `the ${backend} backend runs on the CPU only; cuda:${device} needs the cuda or the tfjs backend`;
    throw new ExpertError("invalid-option", message, { option: "device" });
  }
  if (device === "cpu" && backend === "cuda") {
    throw ExpertError.invalidOption("device", "is cpu, but the cuda backend runs on a GPU only");
  }

  const placement = numaNode === undefined ? undefined : placeOn(numaNode);
  const cpus = Math.min(usableCpus(), placement?.cpus.length ?? Infinity);
  return { backend, device, kernel, threads: options.computeThreads ?? cpus, cpus, placement };
}

function parseDevice(device: string): BackendSettings["device"] {
  if (device === "auto" || device === "cpu") return device;
  return device === "cuda" ? 0 : Number(device.slice("cuda:".length));
}

function placeOn(node: number): NumaPlacement {
  const cpus = describeNumaNode(node)?.cpus;
  if (cpus?.length) return { node, cpus };
  const message = cpus
    ? `NUMA node ${node} has no CPU that this process may use`
    : `this system lists no NUMA node ${node}`;
  throw new ExpertError("device-unavailable", message, { option: "numaNode" });
}
