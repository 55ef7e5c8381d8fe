import { statfs } from "node:fs/promises";
import { GIB, MIB } from "@llmkit/core";
import { availableMemory } from "@llmkit/system";
import { expect, test, vi } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { costOf } from "./case-spec.js";
import { planRun } from "./plan.js";
import { settingsOf } from "./settings.js";

vi.mock("node:fs/promises", async (original) => ({ ...(await original()), statfs: vi.fn() }));
vi.mock("@llmkit/system", async (original) => ({
  ...(await original()),
  availableMemory: vi.fn(),
  findMount: () => ({ type: "xfs" }),
}));

async function cases(request, { disk = 999 * GIB, memory = 64 * GIB } = {}) {
  vi.mocked(statfs).mockResolvedValue({ bavail: disk, bsize: 1, blocks: 1 });
  vi.mocked(availableMemory).mockReturnValue(memory);
  const settings = settingsOf({ path: scratchFolder(), ...request });
  return (await planRun(settings)).specs.map((spec) => costOf(spec, settings));
}

test("the preset is the original's run, and needs only the space that it writes", async () => {
  expect(await cases({ preset: "original", entries: undefined })).toMatchObject([
    {
      sizeBytes: 2 ** 40,
      pageBytes: 16 * MIB,
      entries: 8,
      numjobs: 16,
      diskBytes: 300 * GIB,
      writtenBytes: 300 * GIB,
    },
  ]);
  await expect(cases({ preset: "original" }, { disk: 70 * GIB })).rejects.toThrow(
    /needs 300 GiB .* 70 GiB free/,
  );
  await expect(cases({ preset: "original" }, { memory: 2 * GIB })).rejects.toThrow("need 2.1 GiB of memory");
  expect(await cases({ preset: "original", iterations: 1, warmup: 0 })).toMatchObject([
    { diskBytes: 2 * GIB },
  ]);
});

test.each([
  [{}, "rounds page=16MiB entries=8 numjobs=4", 4 * GIB],
  [{ disk: 600 * MIB }, "rounds page=16MiB entries=8 numjobs=2", 288 * MIB],
  [{ disk: 10 * MIB }, "rounds page=4MiB entries=1 numjobs=1", 4 * MIB],
  [{ memory: 300 * MIB }, "rounds page=16MiB entries=4 numjobs=1", 4 * GIB],
])("with no options it suits itself to %o", async (machine, name, sizeBytes) => {
  expect(await cases({}, machine)).toMatchObject([{ name, sizeBytes }]);
});

test("lists give every combination, on one size of file", async () => {
  const planned = await cases({ workload: "sustained", pageBytes: [4096, 1.5 * MIB], entries: [1, 2048, 1] });
  expect(planned.map(({ name, sizeBytes }) => `${name} ${sizeBytes / GIB}`)).toEqual([
    "sustained page=4KiB entries=1 numjobs=1 1",
    "sustained page=4KiB entries=2048 numjobs=1 1",
    "sustained page=1.5MiB entries=1 numjobs=1 6",
    "sustained page=1.5MiB entries=2048 numjobs=1 6",
  ]);
});

test.each([
  [{ sizeBytes: 64 * MIB, entries: 8 }, "sizeBytes must be at least 128 MiB"],
  [{ sizeBytes: 128 * MIB, numjobs: [1, 2] }, "sizeBytes must be at least 256 MiB"],
  [{ pageBytes: 1000 }, "not 1000"],
  [{ pageBytes: [] }, "1 to 1000 values"],
  [{ entries: 2048, numjobs: 4 }, "entries must be at most 1024"],
  [{ entries: 2048, preset: "original" }, "entries must be at most 256"],
  [{ durationMs: 5 }, "applies only to workloads other than rounds"],
  [{ tokensPerPage: 16 }, "applies only with a model"],
  [{ model: "x", pageBytes: 4096 }, "applies only without a model"],
  [{ verifyPercent: 101 }, "from 0 to 100"],
])("refuses %o", async (request, text) => {
  await expect(cases(request)).rejects.toThrow(text);
});

const qwen32b = {
  model_type: "qwen3",
  hidden_size: 5120,
  num_hidden_layers: 64,
  num_attention_heads: 64,
  num_key_value_heads: 8,
  head_dim: 128,
};
const modelWith = (config) => scratchFolder({ "config.json": JSON.stringify(config) });

test.each([
  [{}, 16 * MIB],
  [{ tokensPerPage: 16, kvDtype: "fp8" }, 2 * MIB],
  [{ tensorParallel: 4, preset: "original" }, 4 * MIB],
])("Qwen3-32B with %o has pages of %i bytes", async (request, pageBytes) => {
  expect(await cases({ model: modelWith(qwen32b), ...request })).toMatchObject([
    { pageBytes, kvBytes: pageBytes },
  ]);
});

test("a sliding window shortens the prompt, and that is said", async () => {
  const model = modelWith({ ...qwen32b, model_type: "mistral", sliding_window: 1024 });
  await cases({});
  const { specs, warnings } = await planRun(settingsOf({ path: scratchFolder(), model, promptTokens: 4096 }));
  expect([specs[0].tokens.promptPages, warnings.map(({ code }) => code)]).toEqual([16, ["hybrid-layers"]]);
});

test("a model's page is padded for direct I/O only, and a bad model is named", async () => {
  const model = modelWith({ ...qwen32b, num_hidden_layers: 1, num_key_value_heads: 1, head_dim: 1000 });
  expect(await cases({ model, tokensPerPage: 1 })).toMatchObject([{ pageBytes: 4096, kvBytes: 4000 }]);
  expect(await cases({ model, tokensPerPage: 1, direct: false })).toMatchObject([{ pageBytes: 4000 }]);
  await expect(cases({ model, tokensPerPage: 2 ** 20 })).rejects.toThrow("limit is 1 GiB");
  await expect(cases({ model, tensorParallel: 3 })).rejects.toMatchObject({ option: "tensorParallel" });
  await expect(cases({ model: modelWith({ ...qwen32b, num_hidden_layers: undefined }) })).rejects.toThrow(
    "num_hidden_layers",
  );
});
