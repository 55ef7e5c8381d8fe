// The process of a simulated run. It takes an engine's flags, and acts on the few that the simulator has too.

import { flagValue } from "@llmkit/core";
import { startSimulator } from "@llmkit/simulator";

const args = process.argv.slice(2);
const numberOf = (...names: string[]): number | undefined => Number(flagValue(args, names)) || undefined;

const failure = process.env.LLMKIT_SIMULATED_FAILURE;
if (failure) {
  process.stderr.write(`SimulatedError: ${failure}\n`);
  process.exit(1);
}

const settings = {
  kvTokens: numberOf("--max-total-tokens") ?? 262_144,
  maxRunning: numberOf("--max-running-requests", "--max-num-seqs", "--parallel", "-np") ?? 256,
  contextLength: numberOf("--context-length", "--max-model-len", "--ctx-size", "-c") ?? 32_768,
};
const simulator = await startSimulator({
  ...settings,
  port: Number(process.env.LLMKIT_SIMULATED_PORT),
  model: process.env.LLMKIT_SIMULATED_MODEL,
  prefixCache: !["--disable-radix-cache", "--no-enable-prefix-caching", "--no-cache-prompt"].some((flag) =>
    args.includes(flag),
  ),
  timing: "batching",
  prefillMsPerToken: 0.002,
  decodeBaseMs: 0.3,
  decodeMsPerSequence: 0.1,
  decodeMsPerKvToken: 0,
});
process.on("SIGTERM", () => simulator.close());
process.stdout.write(
  `Simulated server: max_total_num_tokens=${settings.kvTokens}, max_running_requests=${settings.maxRunning}, context_len=${settings.contextLength}\n`,
);
