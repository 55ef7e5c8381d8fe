import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { startSimulator } from "../../../packages/simulator/dist/index.js";
import { compareHits } from "../../../packages/sizing/test/engine-hits.js";
import { startSglang } from "../../../test/engines.js";
import { scratchFolder } from "../../../test/scratch.js";
import { testCapture, testServing } from "./python-engine.js";

/** Every path of keys in a JSON value. */
function keysIn(value, path = "") {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, child]) => {
    const childPath = Array.isArray(value) ? path : `${path}.${key}`;
    return [childPath, ...keysIn(child, childPath)];
  });
}

/** The status of a reply, and the names of its JSON keys or of its metrics. */
async function shapeOf(url, body) {
  const headers = { "content-type": "application/json" };
  const reply = await fetch(url, body && { method: "POST", headers, body: JSON.stringify(body) });
  const text = await reply.text();
  const events = [...text.matchAll(/^(?:data: )?(\{.*)$/gm)].map(([, json]) => JSON.parse(json));
  return { status: reply.status, names: [...keysIn(events), ...(text.match(/^sglang:\w+/gm) ?? [])] };
}

/** The simulator may lack what SGLang has, but must invent nothing. */
async function expectSimulatorAlike(baseUrl) {
  const simulator = await startSimulator({ timing: "batching", model: "tiny", contextLength: 2048 });
  onTestFinished(() => simulator.close());
  const generate = { text: "Unseen words", sampling_params: { max_new_tokens: 3 }, stream: true };
  const requests = [
    ["/generate", generate],
    ["/generate", { ...generate, text: "a ".repeat(3000) }],
    ["/generate", { text: "a", sampling_params: { max_new_tokens: 9000 } }],
    ["/tokenize", { prompt: "a b" }],
    ["/v1/models"],
    ["/server_info"],
    ["/metrics"],
  ];
  // Its own figures, OpenAI's fields in an error, and a counter that SGLang shows only once it has been raised.
  const isOwn = (name) => /^\.(simulator|error)\b|num_aborted_requests_total/.test(name);
  for (const [path, body] of requests) {
    const real = await shapeOf(baseUrl + path, body);
    const simulated = await shapeOf(simulator.url + path, body);
    const invented = simulated.names.filter((name) => !real.names.includes(name) && !isOwn(name));
    expect([path, simulated.status, invented]).toEqual([path, real.status, []]);
  }
}

async function expectPredictedHits(baseUrl) {
  const replay = { folder: scratchFolder(), poolTokens: 1024, requests: 150, conversations: 20 };
  const { reported, predicted, ceiling } = await compareHits(baseUrl, replay);
  expect(Math.abs(predicted - reported)).toBeLessThan(0.03);
  // The pool is so small that a model without eviction would be far off.
  expect(ceiling - reported).toBeGreaterThan(0.15);
}

testServing({
  moreTests: {
    "the simulator answers as SGLang does": expectSimulatorAlike,
    "size-kv-cache gives the hits that SGLang reports, within 3 points": expectPredictedHits,
  },
  start: () => startSglang(["--max-running-requests", "2", "--max-total-tokens", "1024"]),
  runningFlag: "--max-running-requests",
  settings: { dtype: "float32", tensorParallelSize: 1, kvTokens: 1024, maxRunning: 2, prefixCache: true },
});

// The built-in suite takes ten starts, so sglang.full.test.ts has that.
const suite = {
  engine: "sglang",
  flags: "--enable-cache-report --enable-metrics --max-total-tokens 16384",
  probes: {
    "cache-experiment": { rounds: 2, rules: 30 },
    determinism: { rounds: 2, "max-tokens": 16, "batch-size": 2 },
    greedy: { "max-tokens": 16 },
  },
  loads: {
    bench: { "random-input-len": 128, "random-output-len": 16, "max-concurrency": 2, "num-prompts": 4 },
  },
  experiments: [
    {
      name: "default",
      clients: ["server-info", "generate", "greedy", "cache-experiment", "determinism", "bench", "metrics"],
    },
  ],
};

testCapture({
  engine: "sglang",
  noCacheFlag: "--disable-radix-cache",
  options(workDir) {
    const path = join(workDir, "small.yaml");
    writeFileSync(path, JSON.stringify(suite));
    return { suite: path };
  },
});
