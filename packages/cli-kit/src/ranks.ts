// Makes a benchmark's command one rank of several.
import { dirname } from "node:path";
import {
  checkOptions,
  duration,
  inGroup,
  integer,
  MAX_PORT,
  messageOf,
  type OptionsOf,
  option,
  path,
  typedInFolder,
  type ValueType,
} from "@llmkit/core";
import type { RankInfo, Ranks } from "@llmkit/ranks";
import type { CommandContext } from "./command/run.js";
import { FlagError, UsageError } from "./exit.js";

export type Rendezvous = { folder: string } | { host: string; port: number };

const rendezvous: ValueType<Rendezvous> = {
  placeholder: "folder|host:port",
  expects: `a folder, or HOST:PORT with a port from 1 to ${MAX_PORT}`,
  parse(text) {
    const address = /^\s*(?:\[(?<ipv6>[^\]]+)\]|(?<name>[^:/\s]+)):(?<port>\d+)\s*$/.exec(text)?.groups;
    if (address) {
      const port = Number(address.port);
      return port >= 1 && port <= MAX_PORT ? { host: address.ipv6 ?? address.name, port } : undefined;
    }
    const folder = path.parse(text);
    return folder === undefined || text.includes("://") ? undefined : { folder };
  },
  // Only a flag gives this option, and `parse` has checked it.
  findProblem: () => undefined,
};

export const rankOptions = inGroup("Several ranks:", {
  rank: option({
    type: integer({ min: 0 }),
    help: "This process's number, from 0",
    defaultText: "from Slurm, MPI or an indexed Job",
  }),
  worldSize: option({
    type: integer({ min: 1 }),
    help: "Processes in the run; 1 runs alone",
    defaultText: "from Slurm or MPI",
  }),
  rendezvous: option({
    type: rendezvous,
    help: "Where the ranks find each other: a shared folder, or rank 0's address",
    defaultText: "--output's folder",
  }),
  rankTimeoutMs: option({
    type: duration(),
    flag: "rank-timeout",
    help: "How long to wait for every rank to start",
    default: 300_000,
  }),
});

export interface RankedContext extends CommandContext {
  /** Absent for a process that runs alone. */
  ranks?: Ranks;
}

/** Runs `body` alone, or as the rank that the flags or the launcher name, with an `--output` of its own. */
export async function withRanks(
  tool: string,
  given: OptionsOf<typeof rankOptions>,
  context: CommandContext,
  body: (context: RankedContext) => Promise<number>,
): Promise<number> {
  const { terminal, signal } = context;
  // The package is loaded only now, so that --help does not wait for it.
  const { findPlace, joinRanks, RankError, rankPath } = await import("@llmkit/ranks");
  const place = findPlace({ rank: given.rank, size: given.worldSize });
  if (!place) return body(context);
  const options = checkOptions(rankOptions, given, FlagError);
  const { output } = context.common;
  const ownOutput = output && rankPath(output, place.rank);
  const ownContext: CommandContext = {
    ...context,
    common: { ...context.common, output: ownOutput },
    flags: { ...context.flags, output: ownOutput },
  };
  terminal.speakAs(place.rank);
  if (context.common.dryRun) {
    terminal.note(`The costs are those of one of ${place.size} ranks`);
    return body({ ...ownContext, ranks: ranksForPlanning(place) });
  }
  if (!output && !context.common.json) {
    const problem = `this is one of ${place.size} ranks, whose figures mean little until they are merged`;
    throw new UsageError(`${problem}; give --output, or --world-size 1 to run alone`);
  }

  terminal.note(`Waiting for ${place.size} ranks (${place.launcher})...`);
  const team = await joinRanks({
    place,
    at: options.rendezvous ?? { folder: sharedFolder(output, ownOutput) },
    terms: { tool },
    joinMs: options.rankTimeoutMs,
    signal,
  });
  let problem: string | undefined;
  const onError = (message: string): void => {
    problem = message;
  };
  try {
    const exitCode = await body({ ...ownContext, signal: team.signal, ranks: team, onError });
    terminal.note(
      `These are the figures of rank 0 alone; llmkit merge joins all ${place.size} ranks' results`,
    );
    return exitCode;
  } catch (thrown) {
    // Another rank's failure reaches this rank's library as an abort.
    const wasAborted = (thrown as Error)?.name === "AbortError";
    const error = wasAborted && team.signal.reason instanceof RankError ? team.signal.reason : thrown;
    problem = signal.aborted ? "it was interrupted" : messageOf(error);
    throw error;
  } finally {
    await team.leave(problem);
  }
}

/** A dry run waits for no other rank, so it plans as if this rank had its host to itself. */
function ranksForPlanning({ rank, size, launcher }: Pick<RankInfo, "rank" | "size" | "launcher">): Ranks {
  const rankInfo: RankInfo = {
    rank,
    size,
    launcher,
    runId: "",
    host: "",
    localRank: 0,
    localSize: 1,
    cpuSharers: 1,
    clockOffsetMs: 0,
    clockErrorMs: 0,
  };
  return { rankInfo, barrier: async () => undefined };
}

/** The folder of `--output`, if all ranks write there. */
function sharedFolder(output?: string, ownOutput?: string): string {
  const isShared = output && ownOutput !== output && !dirname(output).includes("{rank}");
  return isShared ? dirname(output) : typedInFolder();
}
