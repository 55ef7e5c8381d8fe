// What sizing needs to know of an engine: how it schedules by default, and the command that starts a deployment.

export interface EngineDeployment<Name extends string = string> {
  name: Name;
  /** Whether prompt tokens share a step with decoding requests. Otherwise decoding pauses for them. */
  mixesPrefill: boolean;
  /** Whether a request is admitted only if its whole reply has room. Otherwise it may be preempted later. */
  reservesReply: boolean;
  /** Whether the experts are either all split or all whole, with no size of expert parallelism in between. */
  hasOneExpertSplit: boolean;
  /** Set where attention DP, if it is used at all, has a group for each GPU. */
  hasOneAttentionSplit?: boolean;
  /** Set where the engine cannot make FP8 weights from 16-bit ones as it loads them. */
  needsQuantisedCheckpoint?: boolean;
  needsNvidia?: boolean;
  /** The offload tiers that keep one copy of an MLA cache for all tensor-parallel ranks. Others keep one a rank. */
  oneLatentCopyIn?: readonly ("host" | "disk")[];
  /** The engine's default limits on a GPU of this memory. */
  defaultLimits(gpuMemoryBytes: number, attentionDp: number): SchedulerLimits;
  /** The words of the command that starts one replica. */
  command(replica: ReplicaSpec): string[];
}

/** The limits of one attention group's scheduler. */
export interface SchedulerLimits {
  /** The most tokens in one step. */
  stepTokens: number;
  maxRunning: number;
}

export interface ReplicaSpec extends SchedulerLimits {
  model: string;
  revision?: string;
  gpus: number;
  attentionDp: number;
  expertParallel: number;
  /** Set where the engine must make FP8 weights from the checkpoint's 16-bit ones. */
  quantisesToFp8: boolean;
  hasFp8Cache: boolean;
  /** The longest request, in tokens. */
  contextLength: number;
  role: "colocated" | "prefill" | "decode";
}

/** A flag with its value, or nothing where the value is undefined or false. A value of true gives the flag alone. */
export function flagWords(flags: Record<string, string | number | boolean | undefined>): string[] {
  return Object.entries(flags).flatMap(([flag, value]) => {
    if (value === undefined || value === false) return [];
    return value === true ? [flag] : [flag, String(value)];
  });
}
