import { randomUUID } from "node:crypto";
import { codeOf, describeMachine, messageOf } from "@llmkit/system";
import { RESULT_FORMAT, type ResultDocument } from "./document.js";

export interface CreateResultOptions {
  tool: string;
  /** Versions of the packages that do the measuring, by name. */
  packages?: Record<string, string>;
}

/** A document without cases yet, stamped with the time and this machine. */
export async function createResult({ tool, packages = {} }: CreateResultOptions): Promise<ResultDocument> {
  const startedAt = new Date().toISOString();
  // The round trip drops the facts that this machine does not have.
  const machine = JSON.parse(JSON.stringify(await describeMachine()));
  return {
    format: RESULT_FORMAT,
    tool,
    runId: randomUUID(),
    rank: 0,
    worldSize: 1,
    startedAt,
    environment: { ...machine, packages },
    cases: [],
    warnings: [],
  };
}

/** The document's `error` for a run that `thrown` ended, or that `signal` did if it has aborted. */
export function stopReason(thrown: unknown, signal?: AbortSignal): NonNullable<ResultDocument["error"]> {
  if (signal?.aborted) return { code: "interrupted", message: "the run was interrupted" };
  const option = (thrown as { option?: unknown } | null)?.option;
  return {
    code: codeOf(thrown) ?? "failed",
    message: messageOf(thrown),
    ...(typeof option === "string" && { option }),
  };
}
