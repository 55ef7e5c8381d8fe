import { answers } from "./answers.js";
import { cache } from "./cache.js";
import { command } from "./command.js";
import { determinism } from "./determinism.js";
import { generate } from "./generate.js";
import { greedy } from "./greedy.js";
import { idle } from "./idle.js";
import type { Kind } from "./kind.js";
import { load } from "./load.js";
import { log } from "./log.js";
import { metrics } from "./metrics.js";
import { serverInfo } from "./server-info.js";
import { structured } from "./structured.js";

const probes = {
  "server-info": serverInfo,
  generate,
  answers,
  greedy,
  structured,
  "cache-experiment": cache,
  determinism,
  "ttft-idle": idle,
  metrics,
};

export type ProbeName = keyof typeof probes;
export type KindName = ProbeName | "load" | "command" | "log";

export const probeNames = Object.keys(probes) as ProbeName[];
export const kinds: Record<KindName, Kind> = { ...probes, load, command, log };
