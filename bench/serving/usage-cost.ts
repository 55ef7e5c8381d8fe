// Measures what `continuous_usage_stats` costs the real vLLM, in output tokens a second.
// The model is tiny and the batch large, so that vLLM's API process weighs as much as it can on this machine.
import { runServingBenchmark } from "@llmkit/load";
import { startVllm } from "../../test/engines.js";
import { type Comparison, interleave, median, ratios } from "../interleave.js";

const ROUNDS = 15;
const LOAD = {
  maxConcurrency: 64,
  numPrompts: 64,
  randomInputLen: 16,
  randomOutputLen: 256,
  randomRangeRatio: 1,
};

async function tokensPerS(baseUrl: string, isSent: boolean): Promise<number> {
  const extraRequestBody = { stream_options: { continuous_usage_stats: isSent } };
  const { cases } = await runServingBenchmark({ baseUrl, ...LOAD, extraRequestBody, sample: false });
  return cases[0].metrics.output_tokens_per_s.value;
}

export async function measureUsageCost(): Promise<Comparison[]> {
  const server = await startVllm();
  try {
    const { sent, omitted } = await interleave(ROUNDS, {
      sent: () => tokensPerS(server.baseUrl, true),
      omitted: () => tokensPerS(server.baseUrl, false),
    });
    const figures = `with ${median(sent).toFixed(0)}, without ${median(omitted).toFixed(0)} tokens/s`;
    return [{ name: "with against without", figures, ratios: ratios(sent, omitted) }];
  } finally {
    await server.stop();
  }
}
