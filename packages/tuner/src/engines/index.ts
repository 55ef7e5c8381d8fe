import type { TunerEngine } from "../options.js";
import type { Adapter } from "./adapter.js";
import { ktransformers } from "./ktransformers.js";
import { llamaServer } from "./llama-server.js";
import { vllm } from "./vllm.js";

export const engines: Record<TunerEngine, Adapter> = { ktransformers, "llama-server": llamaServer, vllm };
