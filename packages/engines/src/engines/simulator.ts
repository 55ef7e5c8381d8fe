import type { Engine } from "../engine.js";
import { runningLimits } from "../tuning.js";
import { sglang } from "./sglang.js";

/** The server of @llmkit/simulator, which imitates SGLang's routes. */
export const simulator: Engine<"simulator"> = {
  name: "simulator",
  owner: "llmkit-simulator",
  ownRoute: sglang.ownRoute,
  benchmarkRoute: "completions",
  infoPaths: ["/server_info"],
  describe: sglang.describe,
  readLimits: sglang.readLimits,
  readSettings: sglang.readSettings,
  limitSettings: { running: "--max-running", kv: "--kv-tokens" },
  flushCache: sglang.flushCache,
  tokenizeFields: sglang.tokenizeFields,
  cacheTiers: sglang.cacheTiers,
  metrics: sglang.metrics,
  tuning: {
    flags: [
      { spellings: ["--max-running"], raises: "running", offers: runningLimits },
      {
        spellings: ["--kv-tokens"],
        raises: "kv",
        offers: () => [2048, 4096, 16_384, 65_536, 262_144, 1_048_576],
      },
    ],
  },
};
