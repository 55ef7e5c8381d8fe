// llama.cpp's server. A step is all the experts of one MoE layer, from the last layer back.
import { GIB, MIB, minOf, sum } from "@llmkit/core";
import { isGgufPath } from "../model/facts.js";
import { simulatedLlamaServer } from "../simulate/llama-server.js";
import type { Adapter, AdapterSubject, LogFindings, TrialPoint } from "./adapter.js";
import { figureIn, parseDecimal } from "./figures.js";
import { splitLayers } from "./layer-split.js";

/** A guess at the compute buffer, which grows with the tokens in a prefill step. */
const COMPUTE_BYTES_PER_TOKEN = 1.5 * MIB;
/** A guess at what the GPU backend allocates for itself during the first long prompt. */
const REQUEST_BYTES = 0.3 * GIB;
/** The default of the server's `--batch-size`. */
const DEFAULT_BATCH_TOKENS = 2048;

/** The settings with which the user spreads the layers over the GPUs, as flags or as variables. */
const SPLIT_SETTING =
  /^(-ts|--tensor-split|-sm|--split-mode|-dev|--device|--rpc|LLAMA_ARG_(TENSOR_SPLIT|SPLIT_MODE|DEVICE|RPC))(=|$)/;

const DEVICE_LINE = /using device (\S+) \((\S*?)[ )].* - (\d+) MiB free/;
const BUFFER_LINE =
  /(\S+) +(model|KV|RS|rotation|LoRA|DSV4 \S+ state|compute) buffer size = +(\d+[.,]\d+) MiB/;
const REFUSED_BUFFER_LINE = /failed to allocate (\S+) buffer of size (\d+)/;

export const llamaServer: Adapter<"llama-server"> = {
  engine: "llama-server",
  alias: /^llama[.-]?cpp$/i,
  programOption: "program",
  installHint: "install llama.cpp, or name its llama-server",
  envPrefixes: ["LLAMA", "GGML"],
  readsGguf: true,
  usesAllGpus: true,

  flag: "--n-cpu-moe",
  offloadMetric: { name: "n_cpu_moe", unit: "layers" },
  steps: ({ moeLayerIndices }) => moeLayerIndices.length,
  valueAt(step, { moeLayerIndices }) {
    // The flag keeps the experts of the first N layers on the CPU, and counts dense layers too.
    const lastCpuLayer = moeLayerIndices[moeLayerIndices.length - step - 1];
    return lastCpuLayer === undefined ? 0 : lastCpuLayer + 1;
  },

  flags: {
    maxTotalTokens: ["--ctx-size", "-c"],
    maxRunningRequests: ["--parallel", "-np"],
    chunkedPrefillSize: ["--ubatch-size", "-ub"],
    cpuThreads: ["--threads", "-t"],
  },
  otherOptions: [],
  otherArgs(subject, point, isTrial) {
    const { chunkedPrefillSize } = subject.settings;
    // Left on, --fit would move layers or shrink the context behind the search's back.
    const args = ["--fit", "off", "--n-gpu-layers", "999", "--kv-unified"];
    // The server cuts a prefill step to its batch size.
    if (chunkedPrefillSize > DEFAULT_BATCH_TOKENS) args.push("--batch-size", String(chunkedPrefillSize));
    if (setsSplit(subject)) args.push("--tensor-split", splitLayers(subject, point).join());
    if (isTrial) args.push("--log-verbosity", "4");
    return args;
  },
  defaults: { maxRunningRequests: 4, chunkedPrefillSize: 512 },
  reservedFlags: [
    "--n-cpu-moe",
    "-ncmoe",
    "--cpu-moe",
    "-cmoe",
    "--fit",
    "-fit",
    "--model",
    "-m",
    "--n-gpu-layers",
    "--gpu-layers",
    "-ngl",
  ],
  conflicts: /^(-ot|--override-tensor|LLAMA_ARG_OVERRIDE_TENSOR)[ =].*(exps|ffn)|^LLAMA_ARG_(N_)?CPU_MOE=/,

  findLaunchProblem({ model }) {
    if (isGgufPath(model.path)) return undefined;
    return {
      option: "model",
      message: "llama-server needs a GGUF file; a config.json does only for a dry or simulated run",
    };
  },

  overheads: ({ settings }) => ({
    working: {
      startBytes: COMPUTE_BYTES_PER_TOKEN * settings.chunkedPrefillSize,
      requestBytes: REQUEST_BYTES,
    },
  }),
  // The bytes that a step frees are spread over the GPUs, in whole layers.
  marginFigure: ({ gpuBytes = [] }) => (gpuBytes.length > 1 ? "freeAfterProbeBytes" : undefined),
  longPromptTokens: ({ chunkedPrefillSize }) => chunkedPrefillSize,

  logReader,
  simulation: simulatedLlamaServer,
};

function userSetsSplit({ settings: { serverArgs, env } }: AdapterSubject): boolean {
  const variables = Object.keys({ ...process.env, ...env });
  return [...serverArgs, ...variables].some((name) => SPLIT_SETTING.test(name));
}

function setsSplit(subject: AdapterSubject): boolean {
  const { gpuBytes = [] } = subject;
  return gpuBytes.length > 1 && !userSetsSplit(subject);
}

interface DeviceMemory {
  /** What was free at the start, less every buffer but the compute buffer. */
  freeBytes: number;
  weightBytes: number;
  computeBytes: number;
}

/** The server logs each GPU's free memory once, and then each buffer, so the reader keeps the balance. */
function logReader(
  subject: AdapterSubject,
  { poolTokens }: TrialPoint,
  found: LogFindings,
): (line: string) => void {
  const devices = new Map<string, DeviceMemory>();

  const addBuffer = (deviceName: string, kind: string, bytes: number): void => {
    const device = devices.get(deviceName.replace(/^RPC\d+\[(.*)\]$/, "$1"));
    // The host's buffers are logged too.
    if (!device) return;
    // The compute buffer is reserved again for each new shape of graph, so only its last size counts.
    if (kind === "compute") device.computeBytes = bytes;
    else device.freeBytes -= bytes;
    if (kind === "model") device.weightBytes += bytes;

    const all = [...devices.values()];
    found.weightBytes = sum(all.map(({ weightBytes }) => weightBytes));
    if (kind === "compute") {
      found.freeWhenReadyBytes = minOf(all.map(({ freeBytes, computeBytes }) => freeBytes - computeBytes));
    }
  };

  return (line) => {
    const device = DEVICE_LINE.exec(line);
    const buffer = BUFFER_LINE.exec(line);
    const refusedBuffer = REFUSED_BUFFER_LINE.exec(line);
    const keptTokens = figureIn(line, /llama_context: n_ctx += (\d+)/);

    if (line.includes("no usable GPU found")) {
      found.hasNoGpu = true;
    } else if (device) {
      const [, name, description, freeMib] = device;
      const freeBytes = Number(freeMib) * MIB;
      // A remote device is described by its address, and its buffers are named after that.
      devices.set(name.startsWith("RPC") ? description : name, {
        freeBytes,
        weightBytes: 0,
        computeBytes: 0,
      });
      found.freeAtStartBytes = (found.freeAtStartBytes ?? 0) + freeBytes;
      if (devices.size > 1 && !setsSplit(subject) && !userSetsSplit(subject)) found.isSplitBlindly = true;
    } else if (buffer) {
      const [, name, kind, mib] = buffer;
      // Builds that load their backends late do not warn of a missing GPU.
      if (kind === "model") found.hasNoGpu ||= devices.size === 0;
      addBuffer(name, kind, parseDecimal(mib) * MIB);
    } else if (refusedBuffer && devices.size === 1 && found.weightBytes === undefined) {
      // On a single GPU the first buffer holds the weights, so even its refusal tells their size.
      const [, name, bytes] = refusedBuffer;
      addBuffer(name, "model", Number(bytes));
    } else if (keptTokens !== undefined) {
      found.poolTokens = keptTokens;
      found.isPoolShort = keptTokens < poolTokens;
    }
  };
}
