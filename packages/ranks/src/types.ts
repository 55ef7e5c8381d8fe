// What a benchmark sees of the run that it is one rank of.

/** One process's place in a run. It is plain data, so that it can be sent to a child process. */
export interface RankInfo {
  rank: number;
  /** The number of ranks in the run. */
  size: number;
  runId: string;
  launcher: string;
  host: string;
  /** This rank's number among the ranks on its host. */
  localRank: number;
  /** The number of ranks on this host. */
  localSize: number;
  /** The number of ranks on this host that may run on the same CPUs, this one included. */
  cpuSharers: number;
  /** How far this host's clock is ahead of rank 0's, give or take `clockErrorMs`. */
  clockOffsetMs: number;
  clockErrorMs: number;
}

/** The settings that all ranks must have in common at a barrier, by name. */
export type Terms = Record<string, unknown>;

/** What a benchmark needs to be one of several processes. */
export interface Ranks {
  rankInfo: RankInfo;
  /** Resolves in every rank at the same moment. Rejects if a rank has failed, or has arrived with other `terms`. */
  barrier(terms: Terms): Promise<void>;
}

/**
 * A benchmark's options as its command passes them. Only commands run as ranks, so the public options type leaves
 * `ranks` out, and the code behind it takes this type, to which the public one is assignable.
 */
export type Ranked<Options> = Options & { ranks?: Ranks };
