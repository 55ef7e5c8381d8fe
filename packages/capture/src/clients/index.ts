import { answers } from "./answers.js";
import { cache } from "./cache.js";
import { command } from "./command.js";
import { determinism } from "./determinism.js";
import { generate } from "./generate.js";
import { greedy } from "./greedy.js";
import { idle } from "./idle.js";
import type { FileKind } from "./kind.js";
import { load } from "./load.js";
import { log } from "./log.js";
import { metrics } from "./metrics.js";
import { restore } from "./restore/probe.js";
import { serverInfo } from "./server-info.js";
import { structured } from "./structured.js";

/** The built-in clients, by the names that a suite gives them. */
const probes = {
  "server-info": serverInfo,
  generate,
  answers,
  greedy,
  structured,
  "cache-experiment": cache,
  "kv-restore": restore,
  determinism,
  "ttft-idle": idle,
  metrics,
};

type ProbeName = keyof typeof probes;
export type KindName = ProbeName | "load" | "command" | "log";

export const probeNames = Object.keys(probes) as ProbeName[];
export const kinds: Record<KindName, FileKind> = { ...probes, load, command, log };
