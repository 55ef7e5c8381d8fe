import { expect, test } from "vitest";
import { tfjsFolder } from "../../../test/peers.js";
import { signalChild } from "../../expert-compute/test/tfjs-child.js";
import { runExpertBenchmark } from "../src/index.js";

process.env.LLMKIT_TFJS_DIR = tfjsFolder;

test("a backend that dies in mid-run ends the run, and is named", async () => {
  const onProgress = ({ done }) => done === 10 && signalChild("SIGKILL");
  const options = {
    backend: "tfjs",
    port: 0,
    hiddenSize: 8,
    intermediateSize: 8,
    numRequests: 5000,
    onProgress,
  };
  const { cases, error } = await runExpertBenchmark(options);
  expect([cases[0].complete, error.code]).toEqual([false, "backend-failed"]);
  expect(cases[0].metrics.failed_requests.value).toBeLessThan(100);
});
