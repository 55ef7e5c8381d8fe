import type { Engine } from "../engine.js";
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
  flushCache: sglang.flushCache,
  tokenizeFields: sglang.tokenizeFields,
  metrics: sglang.metrics,
};
