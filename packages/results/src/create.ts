import { randomUUID } from "node:crypto";
import { describeMachine } from "@llmkit/system";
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
