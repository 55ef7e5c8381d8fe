// Checks that capture-experiments needs no more memory for a server log of 1 GiB than for one of 128 MiB.
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { formatBytes } from "@llmkit/core";
import { inTempFolder } from "../files.js";
import type { Comparison } from "../interleave.js";
import { watchMemory } from "../resident.js";
import { captureExperiments } from "./programs.js";

const line =
  "[2026-01-01 10:00:00] Decode batch, #running-req: 8, #token: 4096, gen throughput (token/s): 78.9\n";
const logs: Record<string, string> = {
  "ordinary lines": line,
  "errors only": "[2026-01-01 10:00:00] ValueError: request 0x7f0012345678 failed after 1.5 GiB\n",
  "one line": "x",
};

/** A server that logs this much before it listens, and its setting last. */
const server = (text: string, mib: number): string => `
  const piece = Buffer.from(${JSON.stringify(text)}.repeat(Math.ceil(2 ** 20 / ${text.length})));
  for (let n = 0; n < ${mib}; n++) if (!process.stdout.write(piece)) await events.once(process.stdout, "drain");
  console.log(" max_running_requests=48");
  http.createServer((_, reply) => reply.end("{}")).listen({port}, "127.0.0.1");`;

/** Records the log, which passes through the masking, and reads its facts. The rule fails unless it read to the end. */
async function record(folder: string, text: string, mib: number) {
  const suite = {
    command: [process.execPath, "--eval", `(async () => {${server(text, mib)}})()`],
    experiments: [{ name: "a" }],
    facts: [{ fact: "max_running_requests", equals: 48 }],
  };
  writeFileSync(join(folder, "s.yaml"), JSON.stringify(suite));
  const began = performance.now();
  const { peak } = await watchMemory([
    captureExperiments,
    "--suite",
    join(folder, "s.yaml"),
    "--work-dir",
    folder,
  ]);
  return {
    peak,
    seconds: (performance.now() - began) / 1000,
    bytes: statSync(join(folder, "out-s/server-a.log")).size,
  };
}

export async function checkBigLog(): Promise<Comparison[]> {
  const rows: Comparison[] = [];
  for (const [name, text] of Object.entries(logs)) {
    const small = await inTempFolder((folder) => record(folder, text, 128));
    const large = await inTempFolder((folder) => record(folder, text, 1024));
    const figures = [small, large].map(({ peak, bytes }) => `${formatBytes(peak)} for ${formatBytes(bytes)}`);
    rows.push({
      name,
      figures: `${figures.join(", ")} in ${large.seconds.toFixed(0)} s`,
      ratios: [small.peak / large.peak],
      target: 0.9,
    });
  }
  return rows;
}
