// Sends the same prompts through each serving benchmark, to the simulator and to llama-server. Their counts must
// agree exactly, and their times are printed side by side.

import { formatTable } from "@llmkit/cli-kit";
import { sum } from "@llmkit/core";
import { parsePrometheus } from "@llmkit/engines";
import { launchServer } from "@llmkit/launcher";
import { llamaServer, tinyModel } from "../../test/peers.js";
import { inTempFolder } from "../files.js";
import type { Comparison } from "../interleave.js";
import { type Client, clients, type Load, type Report, runClient } from "./clients.js";
import { installClients, toArgs } from "./programs.js";
import { type Lengths, writePrompts } from "./prompts.js";
import { withSimulator } from "./simulated.js";

const LENGTHS: Lengths[] = Array.from({ length: 41 }, (_, i) => ({
  input: 16 + ((i * 37) % 200),
  output: 8 + ((i * 11) % 41),
}));
const COUNTS = ["requests", "inputTokens", "outputTokens"] as const;
const TIMES = ["ttftMs", "tpotMs", "e2eMs"] as const;

type TimedReport = Report & { ownTpotMs?: number };

/** llama-server's own totals of decode time and tokens. */
async function decodeTotals(url: string): Promise<{ seconds: number; tokens: number }> {
  const samples = parsePrometheus(await (await fetch(`${url}/metrics`)).text());
  const total = (wanted: string): number => samples.find(({ name }) => name === wanted)?.value ?? Number.NaN;
  return {
    seconds: total("llamacpp:tokens_predicted_seconds_total"),
    tokens: total("llamacpp:tokens_predicted_total"),
  };
}

/** Adds the server's own mean TPOT during the run, which shows how far the client slowed it. */
async function runBesideLlama(client: Client, load: Load): Promise<TimedReport> {
  const before = await decodeTotals(load.url);
  const report = await runClient(client, load);
  const after = await decodeTotals(load.url);
  const seconds = after.seconds - before.seconds;
  const tokens = after.tokens - before.tokens;
  // A request's first token belongs to its prefill.
  return { ...report, ownTpotMs: (1000 * seconds) / (tokens - report.requests - load.warmUps) };
}

async function compareOn(
  server: string,
  load: Load,
  run: (client: Client, load: Load) => Promise<TimedReport> = runClient,
): Promise<Comparison[]> {
  const reports: [string, TimedReport][] = [];
  for (const [name, client] of Object.entries(clients)) reports.push([name, await run(client, load)]);

  const header = [
    server,
    "requests",
    "input",
    "output",
    "TTFT p50",
    "TPOT p50",
    "E2E p50",
    "server's TPOT (ms)",
  ];
  const rows = reports.map(([name, report]) => [
    name,
    ...COUNTS.map((count) => String(report[count])),
    ...TIMES.map((time) => report[time].toFixed(3)),
    report.ownTpotMs?.toFixed(3) ?? "",
  ]);
  console.log(`\n${formatTable(header, rows).join("\n")}`);

  const asked = {
    requests: LENGTHS.length,
    inputTokens: sum(LENGTHS.map(({ input }) => input)),
    outputTokens: sum(LENGTHS.map(({ output }) => output)),
  };
  return COUNTS.map((count) => {
    const values = [asked[count], ...reports.map(([, report]) => report[count])];
    return {
      name: `${server}, ${count}`,
      figures: `asked ${asked[count]}, reported ${values.slice(1).join(", ")}`,
      ratios: [Math.min(...values) / Math.max(...values)],
      target: 1,
    };
  });
}

export function checkAgreement(): Promise<Comparison[]> {
  installClients();
  return inTempFolder(async (folder) => {
    const common = { prompts: writePrompts(folder, LENGTHS), warmUps: 1 };
    const simulated = await withSimulator({ ttftMs: 20, tpotMs: 5 }, (url) =>
      compareOn("simulator", { ...common, url, model: "simulated", concurrency: 4 }),
    );
    // One request at a time on one thread, and no cache: neither order nor an earlier client changes the work.
    const server = await launchServer({
      engine: "llama-server",
      command: [llamaServer],
      model: tinyModel,
      args: toArgs({
        alias: "tiny",
        parallel: 1,
        threads: 1,
        "ctx-size": 1024,
        "cache-ram": 0,
        metrics: true,
      }),
    });
    try {
      const load = {
        url: server.baseUrl,
        model: "tiny",
        concurrency: 1,
        dropsConnections: true,
        extraBody: { cache_prompt: false },
      };
      return [...simulated, ...(await compareOn("llama-server", { ...common, ...load }, runBesideLlama))];
    } finally {
      await server.stop();
    }
  });
}
