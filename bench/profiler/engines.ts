// Checks a plan on the real SGLang and the real vLLM, each with a small running limit, by the plan's own confirming
// command for one replica.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { MIB } from "@llmkit/core";
import type { Server } from "@llmkit/launcher";
import { runProfile, sizeDeployment } from "@llmkit/profiler";
import { startSglang, startVllm } from "../../test/engines.js";
import { inTempFolder } from "../files.js";
import type { Comparison } from "../interleave.js";
import { benchServing, readServed } from "../serving/programs.js";

const ENGINES: Record<string, () => Promise<Server>> = {
  SGLang: () => startSglang(["--max-running-requests", "2"]),
  vLLM: () => startVllm(["--max-num-seqs", "2"]),
};
const GRID = {
  maxContextLength: 1024,
  osl: 64,
  interpolationGranularity: 3,
  prefillGranularity: 6,
  repeat: 3,
};
const DEMAND = { requestRate: 100, isl: 400, osl: 32, ttftMs: 300, itlMs: 20, percentile: 95 };

export async function checkEnginePlans(): Promise<Comparison[]> {
  const rows: Comparison[] = [];
  for (const [name, start] of Object.entries(ENGINES)) {
    const server = await start();
    rows.push(await checkPlan(name, server.baseUrl).finally(() => server.stop()));
  }
  return rows;
}

async function checkPlan(name: string, baseUrl: string): Promise<Comparison> {
  const { sizing } = await inTempFolder(async (workDir) => {
    await runProfile({ baseUrl, workDir, sweep: "both", ...GRID });
    return sizeDeployment({ workDir, ...DEMAND });
  });
  const { colocated, confirm } = sizing;
  if (!colocated || !confirm?.replica) throw new Error(`${name}'s profile gives no co-located plan`);

  const [, ...args] = confirm.replica.replace("URL", baseUrl).split(" ");
  const { stdout } = await promisify(execFile)(process.execPath, [benchServing, ...args, "--json"], {
    maxBuffer: 64 * MIB,
  });
  const { metric } = readServed(stdout);
  const ttftMs = metric("ttft_p95_ms");
  const itlMs = metric("tpot_p95_ms");
  const planned = `${colocated.replicas} replicas, p95 TTFT ${colocated.ttftMs?.toFixed(0)} and ITL ${colocated.itlMs?.toFixed(1)} ms`;
  return {
    name: `${name}, within ${DEMAND.ttftMs} and ${DEMAND.itlMs} ms`,
    figures: `planned ${planned}; measured ${ttftMs.toFixed(0)} and ${itlMs.toFixed(1)} ms`,
    ratios: [Math.min(DEMAND.ttftMs / ttftMs, DEMAND.itlMs / itlMs)],
    target: 1,
  };
}
