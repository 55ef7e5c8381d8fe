// Puts the batching simulator in the server's place. Of an engine's flags, only those of the running limit and of the
// KV pool's tokens change anything there. The simulator's own flags all do.
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { flagOf, type Option } from "@llmkit/core";
import { findLaunchableEngine, launchableEngines } from "@llmkit/engines";
import type { LaunchOptions } from "@llmkit/launcher";
import { simulatorOptions } from "@llmkit/simulator";
import { isSameFlag } from "../space/arguments.js";

/** A made-up server that is quick, that its defaults throttle, and whose memory holds a pool of 131,072 tokens. */
const WORLD = {
  "--timing": "batching",
  "--max-running": "4",
  "--kv-tokens": "65536",
  "--gpu-memory-bytes": "16GiB",
  "--prefill-ms-per-token": "0.005",
  "--decode-base-ms": "2",
  "--decode-ms-per-sequence": "0.05",
};
/** These would have the simulator listen elsewhere, or write to a file that is meant for the real server. */
const IGNORED_OPTIONS = ["host", "port", "model", "logFile", "tls"];

const ownFlags = Object.entries<Option>(simulatorOptions)
  .filter(([name]) => !IGNORED_OPTIONS.includes(name))
  .map(([name, entry]) => ({
    flag: `--${flagOf(name, entry)}`,
    takesValue: entry.type.placeholder !== undefined,
  }));

/** The simulator's flag that has the effect of a server's flag, if any has. */
export function simulatedFlagOf(
  flag: string,
  engineName: string | undefined,
): (typeof ownFlags)[number] | undefined {
  const engine = findLaunchableEngine(engineName);
  const limitFlags = (engine ? [engine] : launchableEngines).map(({ launch }) => launch.limitFlags);
  const isAmong = (spellings: readonly string[] = []): boolean =>
    spellings.some((each) => isSameFlag(each, flag));
  let name = flag;
  if (limitFlags.some(({ maxRunning }) => isAmong(maxRunning))) name = "--max-running";
  if (limitFlags.some(({ kvTokens }) => isAmong(kvTokens))) name = "--kv-tokens";
  if (limitFlags.some(({ noPrefixCache }) => isAmong(noPrefixCache))) name = "--no-prefix-cache";
  return ownFlags.find((own) => own.flag === name);
}

export function simulatorCommand(): string[] {
  const manifest = createRequire(import.meta.url).resolve("@llmkit/simulator/package.json");
  return [process.execPath, join(dirname(manifest), "dist", "bin.js")];
}

/** The simulator, with the effects of the flags that the server would get. */
export function simulatedLaunch({ engine, args = [], secrets, secretData }: LaunchOptions): LaunchOptions {
  const words = args.flatMap((arg) => arg.split(/(?<=^--[\w-]+)=/));
  const simulated = words.flatMap((word, index) => {
    const own = word.startsWith("-") ? simulatedFlagOf(word, engine) : undefined;
    if (!own) return [];
    return own.takesValue ? [`${own.flag}=${words[index + 1] ?? ""}`] : [own.flag];
  });
  const world = Object.entries(WORLD).flat();
  return {
    command: simulatorCommand(),
    args: ["--port", "{port}", ...world, ...simulated],
    secrets,
    secretData,
  };
}
