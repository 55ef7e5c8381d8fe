// What makes a benchmark's command one rank of several.
import { dirname } from "node:path";
import { messageOf } from "@llmkit/core";
import { findPlace, joinRanks, RankError, type Ranks, rankPath, type Team } from "@llmkit/ranks";
import type { InferredOptionTypes } from "yargs";
import type { CommandContext } from "../command.js";
import { UsageError } from "../exit.js";
import { flag, integer, type Parser, path, seconds } from "./flags.js";

type Rendezvous = { folder: string } | { host: string; port: number };

const rendezvous: Parser<Rendezvous> = {
  expects: "a folder, or HOST:PORT with a port from 1 to 65535",
  parse(text) {
    const [, ipv6, name, digits] = /^\s*(?:\[([^\]]+)\]|([^:/\s]+)):(\d+)\s*$/.exec(text) ?? [];
    const [port, folder] = [Number(digits), path.parse(text)];
    if (digits !== undefined) return port >= 1 && port <= 65_535 ? { host: ipv6 ?? name, port } : undefined;
    return folder === undefined || text.includes("://") ? undefined : { folder };
  },
};

export const rankFlags = {
  rank: flag("rank", integer, "This process's number, from 0", "from Slurm, MPI or an indexed Job"),
  "world-size": flag("world-size", integer, "Processes in the run; 1 runs alone", "from Slurm or MPI"),
  rendezvous: flag("rendezvous", rendezvous, "A shared folder, or rank 0's HOST:PORT", "--output's folder"),
  "rank-timeout": flag("rank-timeout", seconds, "Seconds to wait for every rank to start", 300),
} as const;

type Flags = InferredOptionTypes<typeof rankFlags> & { output?: string; json?: boolean; "dry-run"?: boolean };

export interface RankContext extends CommandContext {
  /** Absent for a process that runs alone. */
  ranks?: Ranks;
  /** Tells the other ranks why this one stopped. */
  onError?(message: string): void;
}

/** Runs `body` alone, or as the rank that the flags or the launcher name, with an `output` of its own. */
export async function runAsRank<Args extends Flags>(
  tool: string,
  args: Args,
  context: CommandContext,
  body: (args: Args, context: RankContext) => Promise<number>,
): Promise<number> {
  const { terminal, signal } = context;
  const place = findPlace({ rank: args.rank, size: args["world-size"] });
  if (!place) return body(args, context);
  const { rank, size, launcher } = place;
  const output = args.output && rankPath(args.output, rank);
  terminal.speakAs(rank);
  if (args["dry-run"]) {
    const alone = { localRank: 0, localSize: 1, cpuSharers: 1, clockOffsetMs: 0, clockErrorMs: 0 };
    const rankInfo = { rank, size, launcher, runId: "", host: "", ...alone };
    terminal.note(`The costs are those of one of ${size} ranks`);
    return body({ ...args, output }, { ...context, ranks: { rankInfo, barrier: async () => undefined } });
  }
  if (!output && !args.json) {
    const problem = `this is one of ${size} ranks, whose figures mean little until they are merged`;
    throw new UsageError(`${problem}; give --output, or --world-size 1 to run alone`);
  }

  const at = args.rendezvous ?? { folder: sharedFolder(args.output) };
  terminal.note(`Waiting for ${size} ranks (${launcher})...`);
  const team = await joinRanks({ place, at, signal, terms: { tool }, joinMs: args["rank-timeout"] });
  let problem: string | undefined;
  const onError = (message: string): void => {
    problem = message;
  };
  try {
    const exitCode = await body(
      { ...args, output },
      { ...context, signal: team.signal, ranks: team, onError },
    );
    terminal.note(`These are the figures of rank 0 alone; llmkit merge joins all ${size} ranks' results`);
    return exitCode;
  } catch (thrown) {
    const error = causeOf(thrown, team);
    problem = signal.aborted ? "it was interrupted" : messageOf(error);
    throw error;
  } finally {
    await team.leave(problem);
  }
}

function sharedFolder(output?: string): string {
  const isShared = output && rankPath(output, 0) !== output && !dirname(output).includes("{rank}");
  return isShared ? dirname(output) : (path.parse(".") as string);
}

function causeOf(thrown: unknown, { signal }: Team): unknown {
  return signal.reason instanceof RankError && (thrown as Error)?.name === "AbortError"
    ? signal.reason
    : thrown;
}
