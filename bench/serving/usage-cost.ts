// Measures what `continuous_usage_stats` costs the real vLLM, in throughput and in the CPU of its API process.
// The model is tiny and the batch large, so that vLLM's API process weighs as much as it can on this machine.
import { parsePrometheus } from "@llmkit/engines";
import { runServingBenchmark } from "@llmkit/load";
import { startVllm } from "../../test/engines.js";
import { type Comparison, interleave, median, ratios } from "../interleave.js";

const ROUNDS = 30;
const LOAD = {
  maxConcurrency: 64,
  numPrompts: 64,
  randomInputLen: 16,
  randomOutputLen: 256,
  randomRangeRatio: 1,
};

interface Rates {
  tokensPerS: number;
  /** This is the throughput of a server whose API process is its limit, as one with a fast GPU can be. */
  tokensPerApiCpuS: number;
}

async function apiCpuSeconds(baseUrl: string): Promise<number> {
  const page = await fetch(`${baseUrl}/metrics`);
  const sample = parsePrometheus(await page.text()).find(({ name }) => name === "process_cpu_seconds_total");
  if (!sample) throw new Error("vLLM's metrics do not give its CPU time");
  return sample.value;
}

async function measure(baseUrl: string, isSent: boolean): Promise<Rates> {
  const extraRequestBody = { stream_options: { continuous_usage_stats: isSent } };
  const cpuBefore = await apiCpuSeconds(baseUrl);
  const { cases } = await runServingBenchmark({ baseUrl, ...LOAD, extraRequestBody, sample: false });
  const cpuSeconds = (await apiCpuSeconds(baseUrl)) - cpuBefore;
  const { output_tokens, output_tokens_per_s } = cases[0].metrics;
  return { tokensPerS: output_tokens_per_s.value, tokensPerApiCpuS: output_tokens.value / cpuSeconds };
}

function compare(name: string, sent: Rates[], omitted: Rates[], rate: keyof Rates): Comparison {
  const withCount = sent.map((round) => round[rate]);
  const without = omitted.map((round) => round[rate]);
  const figures = `with ${median(withCount).toFixed(0)}, without ${median(without).toFixed(0)}`;
  return { name, figures, ratios: ratios(withCount, without) };
}

export async function measureUsageCost(): Promise<Comparison[]> {
  const server = await startVllm();
  try {
    const { sent, omitted } = await interleave(ROUNDS, {
      sent: () => measure(server.baseUrl, true),
      omitted: () => measure(server.baseUrl, false),
    });
    return [
      compare("tokens a second", sent, omitted, "tokensPerS"),
      compare("tokens a CPU-second of the API process", sent, omitted, "tokensPerApiCpuS"),
    ];
  } finally {
    await server.stop();
  }
}
