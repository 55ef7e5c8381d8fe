// Measures the tokens that each serving benchmark reads for one CPU second, at 500 streams from the simulator.
import { type Comparison, type Contenders, interleave, median, ratios } from "../interleave.js";
import { type Client, clients, type Load, runClient } from "./clients.js";
import { bareLoop, cpuSecondsOf, httpReader, installClients } from "./programs.js";
import { writePrompts } from "./prompts.js";
import { PACED, withLog } from "./simulated.js";

const STREAMS = 500;
const SHORT = 20;
const LONG = 420;
const ROUNDS = 5;
const BARE = "node:net read loop";
/** How many times each peer's figure llmkit must reach. It must be level with any other peer. */
const TARGETS: Record<string, number> = { aiperf: 2.5, "SGLang Python": 2.5, [BARE]: 0.8 };

/** Gives the CPU seconds that a load took. */
type Runner = (load: Load, outputTokens: number) => Promise<number>;

const runBare: Runner = ({ url, model, prompts }) => cpuSecondsOf([...bareLoop, url, model, prompts.jsonl]);

function httpRunner(client: string): Runner {
  return ({ url }, outputTokens) =>
    cpuSecondsOf([...httpReader, client, url, String(STREAMS), String(outputTokens)]);
}

function runnerOf(client: Client): Runner {
  return async (load) => {
    const { requests, cpuSeconds } = await runClient(client, load);
    if (requests !== STREAMS) throw new Error(`a client completed ${requests} of ${STREAMS} requests`);
    return cpuSeconds;
  };
}

async function cpuSecondsFor(run: Runner, output: number): Promise<number> {
  const [seconds, log] = await withLog(PACED, (url, folder) => {
    const prompts = writePrompts(folder, Array(STREAMS).fill({ input: 32, output }));
    return run({ url, model: "simulated", prompts, concurrency: STREAMS, warmUps: 0 }, output);
  });
  const whole = log.filter(({ outputTokens, aborted }) => outputTokens === output && !aborted).length;
  if (whole !== STREAMS) throw new Error(`the simulator sent ${whole} of ${STREAMS} streams whole`);
  return seconds;
}

/** The two runs differ only in their tokens, so start-up and connections cancel out. */
async function tokensPerCpuSecond(run: Runner): Promise<number> {
  const short = await cpuSecondsFor(run, SHORT);
  const long = await cpuSecondsFor(run, LONG);
  if (long <= short) {
    throw new Error("the long run took no more CPU than the short one: the machine is too noisy");
  }
  return (STREAMS * (LONG - SHORT)) / (long - short);
}

export async function compareCpu(): Promise<Comparison[]> {
  installClients();
  const contenders: Contenders = Object.fromEntries(
    Object.entries(clients).map(([name, client]) => [name, () => tokensPerCpuSecond(runnerOf(client))]),
  );
  const { llmkit, ...others } = await interleave(ROUNDS, {
    ...contenders,
    "node:http": () => tokensPerCpuSecond(httpRunner("node:http")),
    undici: () => tokensPerCpuSecond(httpRunner("undici")),
    [BARE]: () => tokensPerCpuSecond(runBare),
  });
  return Object.entries(others).map(([name, theirs]) => ({
    name,
    figures: `llmkit ${median(llmkit).toFixed(0)}, peer ${median(theirs).toFixed(0)} tokens/CPU-s`,
    ratios: ratios(llmkit, theirs),
    target: TARGETS[name] ?? 1,
  }));
}
