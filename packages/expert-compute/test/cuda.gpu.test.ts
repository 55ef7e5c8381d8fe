import { test } from "vitest";
import { seededWeights } from "../src/seeded-weights.js";
import { expectCorrect, randomInput } from "./backend-suite.js";
import { cudaSuite, openCudaBackend } from "./cuda-suite.js";

cudaSuite();

test("a pass whose sums are larger than any GPU's memory runs in waves", async () => {
  const backend = await openCudaBackend();
  const weights = seededWeights({ hiddenSize: 8, intermediateSize: 2 ** 17, dtype: "bf16" });
  const expert = await backend.load(weights);
  // Each token has 1 MiB of sums.
  const input = randomInput("bf16", [300_000, 8]);
  const [output] = (await backend.run([{ expert, input }])).outputs;
  for (const first of [0, 150_000, 299_998]) {
    const pair = ({ data }) => ({
      dtype: "bf16",
      shape: [2, 8],
      data: data.slice(16 * first, 16 * (first + 2)),
    });
    await expectCorrect(weights, pair(input), pair(output));
  }
});
