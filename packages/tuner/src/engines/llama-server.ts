import { GIB, MIB } from "../units.js";
import { type Adapter, figureIn } from "./adapter.js";

const DEVICE = /using device (\S+) .* - (\d+) MiB free/;
const BUFFER = /(\S+) +(model|KV|RS|compute) buffer size = +(\d+[.,]\d+) MiB/;
const REFUSED = /failed to allocate (\S+) buffer of size (\d+)/;

/** A step is all the experts of one MoE layer, from the last layer back. */
export const llamaServer: Adapter = {
  flag: "--n-cpu-moe",
  metric: "n_cpu_moe",
  port: 8080,
  flags: {
    maxTotalTokens: ["--ctx-size", "-c"],
    maxRunningRequests: ["--parallel", "-np"],
    chunkedPrefillSize: ["--ubatch-size", "-ub"],
    cpuThreads: ["--threads", "-t"],
  },
  reserved: [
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
  defaults: { maxRunningRequests: 4, chunkedPrefillSize: 512 },
  programOption: "program",
  installHint: "install llama.cpp, or name its llama-server",

  steps: ({ moeLayerIndices }) => moeLayerIndices.length,
  // The flag counts dense layers too.
  valueAt: (step, { moeLayerIndices: layers }) => (layers[layers.length - step - 1] ?? -1) + 1,

  args: ({ settings: { chunkedPrefillSize } }, _, isTrial) => [
    // Left on, --fit would move layers or shrink the context behind the search's back.
    ...["--fit", "off", "--n-gpu-layers", "999", "--kv-unified"],
    // A step is never longer than the logical batch.
    ...(chunkedPrefillSize > 2048 ? ["--batch-size", String(chunkedPrefillSize)] : []),
    ...(isTrial ? ["--log-verbosity", "4"] : []),
  ],

  overheads: ({ settings }) => ({
    working: { startBytes: 1.5 * MIB * settings.chunkedPrefillSize, requestBytes: 0.3 * GIB },
  }),

  longPrompt: ({ chunkedPrefillSize }) => chunkedPrefillSize,

  reader(_, { poolTokens }, found) {
    const devices = new Map<string, { free: number; weights: number; compute: number }>();
    const take = (name: string, kind: string, bytes: number): void => {
      const device = devices.get(name);
      if (!device) return;
      // The compute buffer is reserved again for each new shape of graph.
      if (kind === "compute") device.compute = bytes;
      else device.free -= bytes;
      if (kind === "model") device.weights += bytes;
      const all = [...devices.values()];
      found.weightBytes = all.reduce((sum, { weights }) => sum + weights, 0);
      if (kind === "compute")
        found.freeWhenReadyBytes = Math.min(...all.map(({ free, compute }) => free - compute));
    };

    return (line) => {
      const [device, buffer, refused] = [DEVICE, BUFFER, REFUSED].map((pattern) => pattern.exec(line));
      const kept = figureIn(line, /llama_context: n_ctx += (\d+)/);
      if (line.includes("no usable GPU found")) found.hasNoGpu = true;
      else if (device) {
        devices.set(device[1], { free: Number(device[2]) * MIB, weights: 0, compute: 0 });
        found.freeAtStartBytes = (found.freeAtStartBytes ?? 0) + Number(device[2]) * MIB;
      } else if (buffer) {
        // Builds that load their backends late do not warn of a missing GPU.
        if (buffer[2] === "model") found.hasNoGpu ||= devices.size === 0;
        take(buffer[1], buffer[2], Number(buffer[3].replace(",", ".")) * MIB);
      } else if (refused && devices.size === 1 && found.weightBytes === undefined) {
        take(refused[1], "model", Number(refused[2]));
      } else if (kept !== undefined)
        Object.assign(found, { poolTokens: kept, isPoolShort: kept < poolTokens });
    };
  },
};
