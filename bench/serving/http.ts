// Measures what llmkit's own HTTP client saves against node:http and undici, in tokens read for each CPU second.
// Every client runs in a process of its own, against the simulator on loopback.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { type Comparison, interleave, median, ratios } from "../interleave.js";
import { withSimulator } from "./simulated.js";

const CLIENTS = ["llmkit", "node:http", "undici (fetch)"];
const STREAMS = 200;
const SHORT_TOKENS = 20;
const LONG_TOKENS = 270;
/** The tokens come far enough apart that each is a read of its own, as from a real server. */
const PACE = { ttftMs: 10, tpotMs: 10 };
const ROUNDS = 3;
const TIMEOUT_MS = 30_000;

const reader = fileURLToPath(new URL("http-reader.ts", import.meta.url));

async function cpuSecondsFor(client: string, url: string, tokens: number): Promise<number> {
  const args = ["--import", "tsx", reader, client, url, String(STREAMS), String(tokens)];
  const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: TIMEOUT_MS });
  return Number(stdout);
}

/** The two runs differ only in their tokens, so loading the client and opening connections cancel out. */
async function tokensPerCpuSecond(client: string, url: string): Promise<number> {
  const short = await cpuSecondsFor(client, url, SHORT_TOKENS);
  const long = await cpuSecondsFor(client, url, LONG_TOKENS);
  if (long <= short) {
    throw new Error("the long run took no more CPU than the short one: the machine is too noisy");
  }
  return (STREAMS * (LONG_TOKENS - SHORT_TOKENS)) / (long - short);
}

export async function compareHttpClients(): Promise<Comparison[]> {
  const { llmkit, ...others } = await withSimulator(PACE, (url) => {
    const contenders = CLIENTS.map((client) => [client, () => tokensPerCpuSecond(client, url)] as const);
    return interleave(ROUNDS, Object.fromEntries(contenders));
  });
  return Object.entries(others).map(([name, theirs]) => ({
    name,
    figures: `llmkit ${median(llmkit).toFixed(0)}, peer ${median(theirs).toFixed(0)} tokens/CPU-s`,
    ratios: ratios(llmkit, theirs),
    target: 1,
  }));
}
