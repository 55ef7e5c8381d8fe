import { expect } from "vitest";
import { measure } from "../../../test/engine-checks.js";
import { startVllm } from "../../../test/engines.js";
import { testCapture, testServing } from "./python-engine.js";

// The server is not in its development mode, so it does not state its running limit.
testServing({
  start: () =>
    startVllm(["--max-num-seqs", "2", "--max-model-len", "1024", "--num-gpu-blocks-override", "9"]),
  runningFlag: "--max-num-seqs",
  settings: { kvTokens: 1152, contextLength: 1024, prefixCache: true, speculation: "none" },
  moreTests: {
    async "without a running count, each token is still an event"(baseUrl) {
      for (const backend of ["openai", "openai-chat"]) {
        const events = [];
        const onRecord = ({ eventTokens }) => events.push(eventTokens.length);
        await measure(baseUrl, { backend, maxConcurrency: 1, onRecord });
        // vLLM joins tokens into one event when its API process falls behind, so some replies have fewer events.
        expect(Math.max(...events)).toBe(48);
      }
    },
  },
});

testCapture({
  engine: "vllm",
  noCacheFlag: "--no-enable-prefix-caching",
  // On a CPU a block has 128 tokens, and the prompt's last block is never cached.
  cachedExtent: "part",
  options: () => ({ suite: "vllm", serverArgs: ["--kv-cache-memory-bytes", "64M"] }),
});
