// A made-up GPU, and what each engine would log on it. The tuner learns of it only through those lines.
import { flagValue } from "@llmkit/core";
import type { TunerEngine } from "../options.js";
import { GIB, MIB } from "../units.js";

export interface World {
  engine: TunerEngine;
  experts: number;
  moeLayerIndices: number[];
  gpuBytes: number;
  contextBytes: number;
  otherBytes: number;
  /** Of all experts. */
  expertBytes: number;
  kvBytesPerToken: number;
  /** Taken after the pool and before the server is ready. */
  startBytes: number;
  /** Taken by the first long prompt. */
  requestBytes: number;
  /** The log has only its warnings and errors, without figures. */
  isQuiet?: boolean;
}

export interface Launch {
  lines: string[];
  starts: boolean;
  /** The share of the experts that is on the GPU. */
  share: number;
  poolTokens: number;
  /** A prompt of this length takes `requestBytes`, and the server then dies with `death`, if there is one. */
  longPrompt: number;
  death?: string;
  freeAfterRequestBytes: number;
}

type Play = (world: World, flag: (name: string) => number, launch: Launch, log: Log) => void;

/** A line that a quiet log leaves out, or has in this shorter form. */
type Log = (line: string, quiet?: string) => void;

const gib = (bytes: number): string => (bytes / GIB).toFixed(2);
const mib = (bytes: number): string => (bytes / MIB).toFixed(2);
const BARE_OOM = "RuntimeError: CUDA error: out of memory";

function torchOom({ gpuBytes }: World, asked: number, free: number): string {
  return `torch.OutOfMemoryError: CUDA out of memory. Tried to allocate ${mib(asked)} MiB. GPU 0 has a total capacity of ${gib(gpuBytes)} GiB of which ${mib(free)} MiB is free.`;
}

/** The request's memory comes in several allocations, and the line names only the one that failed. */
function serve(world: World, launch: Launch, free: number): void {
  Object.assign(launch, { starts: true, freeAfterRequestBytes: free - world.requestBytes });
  let left = free;
  for (const asked of [0.5, 0.3, 0.2].map((share) => share * world.requestBytes)) {
    if (asked > left)
      launch.death ??=
        world.isQuiet || world.engine === "llama-server" ? BARE_OOM : torchOom(world, asked, left);
    left -= asked;
  }
}

const ktransformers: Play = (world, flag, launch, log) => {
  const [count, asked] = [flag("--kt-num-gpu-experts"), flag("--max-total-tokens")];
  launch.share = count / world.experts;
  launch.longPrompt = flag("--kt-gpu-prefill-token-threshold") || flag("--chunked-prefill-size");
  const atStart = world.gpuBytes - world.contextBytes;
  const weights = world.otherBytes + launch.share * world.expertBytes;
  log(`Load weight begin. avail mem=${gib(atStart)} GB`);
  log(
    `Using kt_num_gpu_experts=${count} per layer, total GPU experts: ${count * world.moeLayerIndices.length}`,
  );
  if (weights > atStart) return log(torchOom(world, 32 * MIB, 13 * MIB), BARE_OOM);
  log(`Load weight end. avail mem=${gib(atStart - weights)} GB, mem usage=${gib(weights)} GB.`);

  const profiled = Math.floor((atStart * flag("--mem-fraction-static") - weights) / world.kvBytesPerToken);
  const shrunk = `max_total_tokens=${asked} is larger than the profiled value ${profiled}. Use the profiled value instead.`;
  const noRoom = "RuntimeError: Not enough memory. Please try to increase --mem-fraction-static.";
  if (profiled < asked) log(shrunk, noRoom);
  if (profiled <= 0 || (profiled < asked && world.isQuiet)) return log(noRoom);
  launch.poolTokens = Math.min(asked, profiled);
  const afterPool = atStart - weights - launch.poolTokens * world.kvBytesPerToken;
  log(`Memory pool end. avail mem=${gib(afterPool)} GB`);
  const free = afterPool - world.startBytes;
  if (free < 0) return log("Exception: Capture cuda graph failed: CUDA out of memory.", BARE_OOM);
  log(`max_total_num_tokens=${launch.poolTokens}, available_gpu_mem=${gib(free)} GB`);
  serve(world, launch, free);
};

const llamaServer: Play = (world, flag, launch, log) => {
  const layers = world.moeLayerIndices;
  launch.share = layers.filter((layer) => layer >= flag("--n-cpu-moe")).length / layers.length;
  Object.assign(launch, { poolTokens: flag("--ctx-size"), longPrompt: flag("--ubatch-size") });
  let free = world.gpuBytes - world.contextBytes;
  log(`llama_model_load: using device CUDA0 (simulated) (unknown id) - ${Math.floor(free / MIB)} MiB free`);
  for (const [kind, bytes, failure] of [
    ["model", world.otherBytes + launch.share * world.expertBytes, "unable to allocate CUDA0 buffer"],
    ["KV", launch.poolTokens * world.kvBytesPerToken, "failed to allocate buffer for kv cache"],
    ["compute", world.startBytes, "failed to allocate compute pp buffers"],
  ] as const) {
    if (kind === "KV") log(`llama_context: n_ctx         = ${launch.poolTokens}`);
    free -= bytes;
    if (free < 0) {
      log(`alloc_tensor_range: failed to allocate CUDA0 buffer of size ${Math.round(bytes)}`);
      return log(`llama_init: ${failure}`, failure);
    }
    log(`load_tensors:        CUDA0 ${kind} buffer size = ${mib(bytes)} MiB`);
  }
  serve(world, launch, free);
};

const vllm: Play = (world, flag, launch, log) => {
  const resident = Math.max(0, world.expertBytes - flag("--cpu-offload-gb") * GIB);
  launch.share = resident / world.expertBytes;
  const weights = world.otherBytes + resident;
  if (weights > world.gpuBytes - world.contextBytes)
    return log(torchOom(world, 32 * MIB, 13 * MIB), BARE_OOM);
  log(`Model loading took ${gib(weights)} GiB memory and 1.0 seconds`);
  const overheads = world.contextBytes + world.startBytes + world.requestBytes;
  const available = world.gpuBytes * flag("--gpu-memory-utilization") - weights - overheads;
  log(`Available KV cache memory: ${gib(available)} GiB`);
  launch.poolTokens = Math.floor(available / world.kvBytesPerToken);
  const noRoom = "ValueError: No available memory for the cache blocks.";
  if (launch.poolTokens < flag("--max-model-len")) return log(noRoom, noRoom);
  const size = `GPU KV cache size: ${launch.poolTokens.toLocaleString("en-US")} tokens`;
  log(size, size);
  launch.starts = true;
};

export function launchIn(world: World, args: readonly string[]): Launch {
  const launch: Launch = {
    lines: [],
    starts: false,
    share: 0,
    poolTokens: 0,
    longPrompt: Infinity,
    freeAfterRequestBytes: 0,
  };
  const log: Log = (line, quiet) => {
    const shown = world.isQuiet ? quiet : line;
    if (shown) launch.lines.push(shown);
  };
  const play = { ktransformers, "llama-server": llamaServer, vllm }[world.engine];
  play(world, (name) => Number(flagValue(args, [name])), launch, log);
  return launch;
}
