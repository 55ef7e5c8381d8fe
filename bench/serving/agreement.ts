import { formatTable } from "@llmkit/cli-kit";
import { launchServer } from "@llmkit/launcher";
import { llamaServer, tinyModel } from "../../test/peers.js";
import type { Comparison } from "../interleave.js";
import { clients, type Load, type Report, runClient } from "./clients.js";
import { inTempFolder } from "./files.js";
import { installClients, toArgs } from "./programs.js";
import { type Lengths, writePrompts } from "./prompts.js";
import { withSimulator } from "./simulated.js";

const LENGTHS: Lengths[] = Array.from({ length: 41 }, (_, i) => ({
  input: 16 + ((i * 37) % 200),
  output: 8 + ((i * 11) % 41),
}));
const COUNTS = ["requests", "inputTokens", "outputTokens"] as const;
const TIMES = ["ttftMs", "tpotMs", "e2eMs"] as const;

async function compareOn(server: string, load: Load): Promise<Comparison[]> {
  const reports: [string, Report][] = [];
  for (const [name, client] of Object.entries(clients)) reports.push([name, await runClient(client, load)]);

  const header = [server, "requests", "input", "output", "TTFT p50", "TPOT p50", "E2E p50 (ms)"];
  const rows = reports.map(([name, report]) => [
    name,
    ...COUNTS.map((count) => String(report[count])),
    ...TIMES.map((time) => report[time].toFixed(3)),
  ]);
  console.log(`\n${formatTable(header, rows).join("\n")}`);

  const sum = (side: keyof Lengths): number => LENGTHS.reduce((total, lengths) => total + lengths[side], 0);
  const asked = { requests: LENGTHS.length, inputTokens: sum("input"), outputTokens: sum("output") };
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
      args: toArgs({ alias: "tiny", parallel: 1, threads: 1, "ctx-size": 1024, "cache-ram": 0 }),
    });
    try {
      const load = {
        url: server.baseUrl,
        model: "tiny",
        concurrency: 1,
        dropsConnections: true,
        extraBody: { cache_prompt: false },
      };
      return [...simulated, ...(await compareOn("llama-server", { ...common, ...load }))];
    } finally {
      await server.stop();
    }
  });
}
