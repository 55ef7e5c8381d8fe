import { randomUUID } from "node:crypto";
import { errorData, withoutUndefined } from "@llmkit/core";
import { RankError } from "@llmkit/ranks";
import { describeMachine } from "@llmkit/system";
import { type Launch, RESULT_FORMAT, type ResultDocument, type StopReason } from "./document.js";

/** One process's place among the ranks of a run. */
export interface RankPlacement extends Launch {
  runId: string;
  rank: number;
  /** How many ranks the run has. */
  size: number;
}

export interface CreateResultOptions {
  tool: string;
  /** Versions of the packages that do the measuring, by name. */
  packages?: Record<string, string>;
  /** For one rank among several. */
  rankInfo?: RankPlacement;
}

/** A document without cases yet, stamped with the time and this machine. */
export async function createResult({
  tool,
  packages = {},
  rankInfo,
}: CreateResultOptions): Promise<ResultDocument> {
  const startedAt = new Date().toISOString();
  // The round trip through JSON drops the facts that this machine does not have.
  const machine = JSON.parse(JSON.stringify(await describeMachine()));
  return withoutUndefined<ResultDocument>({
    format: RESULT_FORMAT,
    tool,
    runId: rankInfo?.runId ?? randomUUID(),
    rank: rankInfo?.rank ?? 0,
    worldSize: rankInfo?.size ?? 1,
    launch: rankInfo && launchOf(rankInfo),
    startedAt,
    environment: { ...machine, packages },
    cases: [],
    warnings: [],
  });
}

/** Only the fields that a document stores. */
export function launchOf({ launcher, host, clockOffsetMs, clockErrorMs }: Launch): Launch {
  return { launcher, host, clockOffsetMs, clockErrorMs };
}

/** The document's `error` for a run that `thrown` ended, or that `signal` ended if it has aborted. */
export function stopReason(thrown: unknown, signal?: AbortSignal): StopReason {
  // When another rank fails, it aborts this rank's signal. That is a failure, and not an interruption.
  const cause = signal?.reason instanceof RankError ? signal.reason : thrown;
  if (signal?.aborted && !(cause instanceof RankError)) {
    return { code: "interrupted", message: "the run was interrupted" };
  }
  return errorData(cause);
}
