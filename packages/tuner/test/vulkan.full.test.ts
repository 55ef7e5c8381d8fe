import { expect, test } from "vitest";
import { tuneLlama, vulkanWith } from "./llama.js";

// Three layers of 24 MiB and about 16 MiB of other buffers fit in 100 MiB, and a fourth does not.
test("finds the boundary of the real llama-server on a Vulkan device of 100 MiB", async () => {
  const { tuning, warnings } = await tuneLlama({ env: vulkanWith(100), marginBytes: 20 * 2 ** 20 });
  expect(tuning.answer).toMatchObject({
    max: { value: 3, gpuExperts: 64 },
    failed: { value: 2 },
    recommended: { value: 4 },
  });
  expect(warnings).toEqual([]);
});
