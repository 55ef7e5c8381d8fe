import { startVllm } from "../../../test/engines.js";
import { testCapture, testServing } from "./python-engine.js";

// The server is not in its development mode, so it does not state its running limit.
testServing({
  start: () =>
    startVllm(["--max-num-seqs", "2", "--max-model-len", "1024", "--num-gpu-blocks-override", "9"]),
  runningFlag: "--max-num-seqs",
  settings: { kvTokens: 1152, contextLength: 1024, prefixCache: true },
});

testCapture({
  engine: "vllm",
  noCacheFlag: "--no-enable-prefix-caching",
  options: () => ({ suite: "vllm", serverArgs: ["--kv-cache-memory-bytes", "64M"] }),
});
