import { GIB } from "@llmkit/core";
import { expect, test } from "vitest";
import { rig } from "../../test/harness.js";

const dying = (...lines) => ({ lines, ending: "exit" });

test("a model that fits at no count says what to change, and a rerun launches nothing", async () => {
  const { tune } = rig(undefined, { world: { gpuBytes: 4 * GIB } });
  const { error, outcomes } = await tune({ gpuMemoryBytes: 4 * GIB });
  expect([error.code, outcomes]).toEqual(["nothing-fits", ["1 gpu-oom", "0 gpu-oom"]]);
  expect(error.message).toMatch(
    /pool under 8192 tokens.*threshold of 0, which saves 3 GiB.*a higher tensor-parallel/,
  );
  expect(await tune({ gpuMemoryBytes: 4 * GIB })).toMatchObject({ error, resumed: 2, outcomes });
});

test("an offload that never started is not taken for too many experts", async () => {
  const { tune } = rig(undefined, {
    always: dying("Load weight begin. avail mem=11.50 GB", "CUDA out of memory."),
  });
  expect((await tune()).outcomes).toEqual(["7 offload-inactive"]);
});
