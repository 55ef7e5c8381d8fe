// The process of a simulated run. It takes any engine's flags, and acts on those that set the server's limits.
import { flagValue } from "@llmkit/core";
import { type EngineLaunch, launchableEngines } from "@llmkit/engines";
import { startSimulator } from "@llmkit/simulator";

type Limit = keyof EngineLaunch["limitFlags"];

/** Every load of the built-in suites fits within these. */
const DEFAULT_LIMITS = { kvTokens: 262_144, maxRunning: 256, contextLength: 32_768 };
/** Far quicker than a GPU, so that a whole suite takes under a minute. */
const SPEED = {
  prefillMsPerToken: 0.002,
  decodeBaseMs: 0.3,
  decodeMsPerSequence: 0.1,
  decodeMsPerKvToken: 0,
};

/** The second tier is this many times the pool, so that it can stand in for host memory and a disk together. */
const HOST_TIER_RATIO = 8;

const args = process.argv.slice(2);

function flagsFor(limit: Limit): string[] {
  return launchableEngines.flatMap(({ launch }) => launch.limitFlags[limit] ?? []);
}

function limitOf(limit: keyof typeof DEFAULT_LIMITS): number {
  return Number(flagValue(args, flagsFor(limit))) || DEFAULT_LIMITS[limit];
}

const failure = process.env.LLMKIT_SIMULATED_FAILURE;
if (failure) {
  process.stderr.write(`SimulatedError: ${failure}\n`);
  process.exit(1);
}

const kvTokens = limitOf("kvTokens");
const maxRunning = limitOf("maxRunning");
const contextLength = limitOf("contextLength");
const prefixCache = !flagsFor("noPrefixCache").some((flag) => args.includes(flag));
const hasHostTier = prefixCache && process.env.LLMKIT_SIMULATED_HOST_TIER !== undefined;
const simulator = await startSimulator({
  port: Number(process.env.LLMKIT_SIMULATED_PORT),
  model: process.env.LLMKIT_SIMULATED_MODEL,
  kvTokens,
  maxRunning,
  contextLength,
  prefixCache,
  hostKvTokens: hasHostTier ? HOST_TIER_RATIO * kvTokens : 0,
  timing: "batching",
  ...SPEED,
});
process.on("SIGTERM", () => simulator.close());
// This line gives a simulated log the same facts as a real one.
process.stdout.write(
  `Simulated server: max_total_num_tokens=${kvTokens}, max_running_requests=${maxRunning}, context_len=${contextLength}\n`,
);
