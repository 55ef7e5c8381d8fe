// A made-up GPU with a model to load, and the parts of a simulated launch that all engines share.
// The tuner learns of this world only through the lines that the simulated engine logs.
import { GIB, MIB } from "@llmkit/core";

export interface SimulatedWorld {
  engine: string;
  experts: number;
  moeLayerIndices: number[];
  gpuBytes: number;
  /** What the driver and CUDA take. */
  contextBytes: number;
  /** The weights other than the routed experts. */
  otherBytes: number;
  /** The weights of all routed experts. */
  expertBytes: number;
  kvBytesPerToken: number;
  /** Taken after the pool and before the server is ready. */
  startBytes: number;
  /** Taken by the first long prompt. */
  requestBytes: number;
  /** The log has only its warnings and errors, without figures. */
  isQuiet?: boolean;
}

/** How one launch goes in a world. */
export interface SimulatedLaunch {
  lines: string[];
  starts: boolean;
  /** The share of the experts that is on the GPU. */
  expertShare: number;
  poolTokens: number;
  /** A prompt of this length takes the world's `requestBytes`. */
  longPromptTokens: number;
  /** If the long prompt does not fit, the server logs this line and dies. */
  fatalLine?: string;
  freeAfterRequestBytes: number;
}

export interface SimulatedStart {
  world: SimulatedWorld;
  /** The simulation fills this in. */
  launch: SimulatedLaunch;
  /** The number that the server was given for a flag. */
  flag(name: string): number;
  /** Logs a line. A quiet log has `quietLine` in its place, or nothing. */
  log(line: string, quietLine?: string): void;
}

export interface EngineSimulation {
  /** Whether a long prompt loads one whole layer of experts onto the GPU. */
  prefillLoadsLayer?: boolean;
  /** Allocates and logs as the engine would while it starts. */
  start(start: SimulatedStart): void;
}

/** An out-of-memory error without figures. */
export const BARE_OOM = "RuntimeError: CUDA error: out of memory";

/** A request's memory comes in several allocations, and an error names only the one that failed. */
const REQUEST_ALLOCATION_SHARES = [0.5, 0.3, 0.2];

export function inGib(bytes: number): string {
  return (bytes / GIB).toFixed(2);
}

export function inMib(bytes: number): string {
  return (bytes / MIB).toFixed(2);
}

export function torchOom({ gpuBytes }: SimulatedWorld, askedBytes: number, freeBytes: number): string {
  return `torch.OutOfMemoryError: CUDA out of memory. Tried to allocate ${inMib(askedBytes)} MiB. GPU 0 has a total capacity of ${inGib(gpuBytes)} GiB of which ${inMib(freeBytes)} MiB is free.`;
}

/** Weights load one tensor at a time, so the allocation that fails is small however much is lacking. */
export function torchOomWhileLoading(world: SimulatedWorld): string {
  return torchOom(world, 32 * MIB, 13 * MIB);
}

/** Marks the launch as started with `freeBytes` left, and works out whether it survives the long prompt. */
export function becomeReady(
  { world, launch }: SimulatedStart,
  freeBytes: number,
  oomLine: (askedBytes: number, leftBytes: number) => string,
): void {
  launch.starts = true;
  launch.freeAfterRequestBytes = freeBytes - world.requestBytes;
  let leftBytes = freeBytes;
  for (const share of REQUEST_ALLOCATION_SHARES) {
    const askedBytes = share * world.requestBytes;
    if (askedBytes > leftBytes) {
      launch.fatalLine = world.isQuiet ? BARE_OOM : oomLine(askedBytes, leftBytes);
      return;
    }
    leftBytes -= askedBytes;
  }
}
