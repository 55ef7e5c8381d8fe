import { randomUUID } from "node:crypto";
import { errorData } from "@llmkit/core";
import { RankError, type RankInfo } from "@llmkit/ranks";
import { describeMachine } from "@llmkit/system";
import { type Launch, RESULT_FORMAT, type ResultDocument } from "./document.js";

export interface CreateResultOptions {
  tool: string;
  /** Versions of the packages that do the measuring, by name. */
  packages?: Record<string, string>;
  /** For one rank among several. */
  rankInfo?: RankInfo;
}

/** A document without cases yet, stamped with the time and this machine. */
export async function createResult({
  tool,
  packages = {},
  rankInfo,
}: CreateResultOptions): Promise<ResultDocument> {
  const startedAt = new Date().toISOString();
  // The round trip drops the facts that this machine does not have.
  const machine = JSON.parse(JSON.stringify(await describeMachine()));
  return {
    format: RESULT_FORMAT,
    tool,
    runId: rankInfo?.runId ?? randomUUID(),
    rank: rankInfo?.rank ?? 0,
    worldSize: rankInfo?.size ?? 1,
    ...(rankInfo && { launch: launchOf(rankInfo) }),
    startedAt,
    environment: { ...machine, packages },
    cases: [],
    warnings: [],
  };
}

function launchOf({ launcher, host, clockOffsetMs, clockErrorMs }: RankInfo): Launch {
  return { launcher, host, clockOffsetMs, clockErrorMs };
}

/** The document's `error` for a run that `thrown` ended, or that `signal` did if it has aborted. */
export function stopReason(thrown: unknown, signal?: AbortSignal): NonNullable<ResultDocument["error"]> {
  // Another rank's failure aborts this one, and is no interruption.
  const cause = signal?.reason instanceof RankError ? signal.reason : thrown;
  if (signal?.aborted && !(cause instanceof RankError))
    return { code: "interrupted", message: "the run was interrupted" };
  return errorData(cause);
}
