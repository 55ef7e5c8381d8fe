// Checks sizing plans against what a server really holds: on the simulator, and on llama-server.
import { launchServer } from "@llmkit/launcher";
import { runServingBenchmark } from "@llmkit/load";
import { type ReplicaPool, runProfile, sizeDeployment } from "@llmkit/profiler";
import { spawnSimulator } from "@llmkit/simulator";
import { percentile } from "@llmkit/stats";
import { llamaServer, tinyModel } from "../../test/peers.js";
import { inTempFolder } from "../files.js";
import { type Comparison, ratios } from "../interleave.js";

const simulatorOptions = {
  timing: "batching" as const,
  kvTokens: 32_768,
  contextLength: 2048,
  maxRunning: 48,
  decodeBaseMs: 2,
  decodeMsPerSequence: 0.2,
  decodeMsPerKvToken: 0.00005,
  prefillMsPerToken: 0.04,
};
const demand = { requestRate: 400, isl: 500, osl: 60, ttftMs: 45, itlMs: 7, percentile: 95 };
const REPLAY_S = 12;
/** A request that fails counts as one that misses the target by far. */
const FAILED_ITL_MS = 1e9;
/** A plan may have this many times the fewest replicas that hold. */
const ALLOWED_EXCESS = 1.15;
const llamaLoad = { isl: 400, osl: 32, ttftMs: 400, itlMs: 40, percentile: 90 };
const LLAMA_ROUNDS = 3;

/** Whether one of `replicas`, which take Poisson arrivals in turn, meets the targets. */
async function meets(role: string, replicas: number): Promise<boolean> {
  const prefillMsPerToken = role === "decode" ? 0 : simulatorOptions.prefillMsPerToken;
  const simulator = await spawnSimulator({ ...simulatorOptions, prefillMsPerToken });
  const ttfts: number[] = [];
  const itls: number[] = [];
  const requestRate = demand.requestRate / replicas;
  await runServingBenchmark({
    baseUrl: simulator.url,
    requestRate,
    arrival: "gamma",
    burstiness: replicas,
    randomRangeRatio: 1,
    sample: false,
    randomInputLen: demand.isl,
    randomOutputLen: role === "prefill" ? 1 : demand.osl,
    numPrompts: Math.round(REPLAY_S * requestRate),
    onRecord({ failure, ttftMs = Infinity, tpotMs = 0, e2eMs = Infinity }) {
      ttfts.push(role === "decode" ? 0 : ttftMs);
      // In a decode pool, the wait for a place comes after the first token.
      const itlMs = role === "decode" ? e2eMs / (demand.osl - 1) : tpotMs;
      itls.push(failure ? FAILED_ITL_MS : itlMs);
    },
  }).finally(() => simulator.close());
  return (
    percentile(ttfts, demand.percentile) <= demand.ttftMs &&
    percentile(itls, demand.percentile) <= demand.itlMs
  );
}

export async function checkPlans(): Promise<Comparison[]> {
  const simulator = await spawnSimulator(simulatorOptions);
  const { sizing } = await inTempFolder(async (workDir) => {
    await runProfile({
      baseUrl: simulator.url,
      workDir,
      sweep: "both",
      osl: 200,
      interpolationGranularity: 3,
      prefillGranularity: 6,
    });
    return sizeDeployment({ workDir, ...demand });
  }).finally(() => simulator.close());
  const pools = {
    colocated: sizing.colocated,
    prefill: sizing.separate?.prefill,
    decode: sizing.separate?.decode,
  };
  const dynamo: Record<string, number | undefined> = {
    prefill: sizing.dynamo?.prefillReplicas,
    decode: sizing.dynamo?.decodeReplicas,
  };

  const rows: Comparison[] = [];
  for (const [role, { replicas }] of Object.entries(pools) as [string, ReplicaPool][]) {
    const holds = await meets(role, replicas);
    let fewest = replicas;
    while (holds && fewest > 1 && (await meets(role, fewest - 1))) fewest--;
    const outcome = holds ? `and the fewest that hold are ${fewest}` : "which miss the targets";
    const peer = dynamo[role] ? `; Dynamo's planner ${dynamo[role]}` : "";
    const figures = `planned ${replicas}, ${outcome}${peer}`;
    rows.push({ name: role, figures, ratios: [holds ? (ALLOWED_EXCESS * fewest) / replicas : 0], target: 1 });
  }
  return rows;
}

/** The highest rate that one llama-server holds, as the plan predicts it and as the rate search finds it. */
export async function checkLlamaRate(): Promise<Comparison[]> {
  const args = ["--threads", "1", "--parallel", "4", "--ctx-size", "8192"];
  const server = await launchServer({
    engine: "llama-server",
    command: [llamaServer],
    model: tinyModel,
    args,
  });
  const { baseUrl } = server;
  const predicted: number[] = [];
  const found: number[] = [];
  try {
    // In turns, since the machine's speed drifts by more than the target allows.
    for (let seed = 1; seed <= LLAMA_ROUNDS; seed++) {
      predicted.push(await predictRate(baseUrl));
      found.push(await searchRate(baseUrl, seed));
    }
  } finally {
    await server.stop();
  }
  const list = (rates: number[]): string => rates.map((rate) => rate.toFixed(2)).join(", ");
  return [
    {
      name: "highest rate, within 20%",
      figures: `predicted ${list(predicted)} requests/s; measured ${list(found)}`,
      ratios: ratios(predicted, found).map((ratio) => 1 - Math.abs(ratio - 1)),
      target: 0.8,
    },
  ];
}

function predictRate(baseUrl: string): Promise<number> {
  return inTempFolder(async (workDir) => {
    const grid = { maxKvTokens: 8192, osl: 64, interpolationGranularity: 4, prefillGranularity: 8 };
    await runProfile({ baseUrl, workDir, sweep: "both", repeat: 3, ...grid });
    const { sizing } = await sizeDeployment({ workDir, ...llamaLoad, requestRate: 0.01 });
    return Number(sizing.colocated?.maxRequestRate);
  });
}

async function searchRate(baseUrl: string, seed: number): Promise<number> {
  const { isl, osl, ttftMs, itlMs, percentile } = llamaLoad;
  const { cases } = await runServingBenchmark({
    baseUrl,
    seed,
    randomInputLen: isl,
    randomOutputLen: osl,
    randomRangeRatio: 1,
    sample: false,
    searchRate: true,
    searchPercentile: percentile,
    ttftMs,
    tpotMs: itlMs,
    durationMs: 20_000,
    requestRate: 4,
  });
  return Number(cases.at(-1)?.metrics.max_request_rate.value);
}
