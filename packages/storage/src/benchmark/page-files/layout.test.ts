import {
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { diskTiers } from "@llmkit/engines";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../../../../test/scratch.js";
import { fakeMount, usrbioLibrary } from "../../../test/fake-3fs.js";
import { tinyLlama } from "../../../test/tiny-model.js";
import { inspectTarget } from "../../client/target.js";
import { planStorageBenchmark, runStorageBenchmark } from "../run.js";
import { removeScratch } from "../scratch.js";
import { settingsOf } from "../settings.js";
import { Trial } from "../trial.js";
import { WriteSequence } from "../write-sequence.js";
import { openFolderBackend } from "./folder-backend.js";
import { PageFolder, plainFileScheme } from "./page-folder.js";

const PAGE = 8192;
const small = { pageBytes: PAGE, sizeBytes: 32 * PAGE, entries: 2, numjobs: 2 };
const brief = { workload: ["rounds", "sustained", "mixed"], warmup: 1, iterations: 20, durationMs: 30 };

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());

async function openTrial(engine, scheme = plainFileScheme, direct = undefined) {
  const folder = new PageFolder(scratchFolder(), scheme);
  const backend = await openFolderBackend({
    folder,
    writes: new WriteSequence(4, 1),
    target: await inspectTarget(folder.path, 30_000),
    settings: settingsOf({ layout: "files", engine, direct }),
    pageBytes: PAGE,
    depth: 1,
    mixesDirections: false,
  });
  const context = { signal: new AbortController().signal, announce: () => undefined };
  const trial = new Trial(backend, await backend.client.allocatePages(1), 100, context);
  const [buffer] = trial.buffers;
  const write = (version) => {
    trial.fill(buffer, version);
    return trial.write(buffer);
  };
  return { folder, backend, faults: trial.faults, write, read: (version) => trial.read(buffer, version) };
}

describe.each(["threads", "node"])("the %s engine", (engine) => {
  test.each([
    ["sglang-file", /^[0-9a-f]{64}_model_0_1\.bin$/],
    ["lmcache", /^model@1@0@[0-9a-f]{16}@bfloat16\.pt$/],
    ["vllm", /^model_r0\/([0-9a-f]{3})\/([0-9a-f]{2})_g0\/\1\2[0-9a-f]{59}\.bin$/],
  ])("names files as %s does, and evicts one for each new page", async (preset, name) => {
    const { files, isBuffered } = diskTiers[preset];
    const { folder, backend, faults, write, read } = await openTrial(
      engine,
      files,
      isBuffered ? false : undefined,
    );
    for (let index = 0; index < 10; index++) await write(backend.writes.versionOf(index));
    for (let index = 6; index < 10; index++) await read(backend.writes.versionOf(index));
    await backend.close();
    expect([faults.error, faults.corruptPages]).toEqual([undefined, 0]);
    expect(filesIn(folder.path)).toEqual(Array(4).fill(expect.stringMatching(name)));
  });

  test("writes through the temporary name, and never over a file that is there", async () => {
    const { folder, backend, faults, write } = await openTrial(engine);
    const version = { page: 0, generation: 1 };
    const { temporaryPath } = folder.pathsToStore(version);
    writeFileSync(temporaryPath, "mine");
    await write(version);
    await backend.close();
    expect([faults.error.code, readFileSync(temporaryPath, "utf8")]).toEqual(["path-exists", "mine"]);
  });

  test("names the file of a page that is wrong, short or gone", async () => {
    const { folder, backend, faults, write, read } = await openTrial(engine);
    const [wrong, short, gone] = [0, 1, 2].map((page) => ({ page, generation: 1 }));
    for (const version of [wrong, short, gone]) await write(version);
    writeFileSync(folder.pathOf(wrong), readFileSync(folder.pathOf(short)));
    truncateSync(folder.pathOf(short), PAGE / 2);
    rmSync(folder.pathOf(gone));

    await read(wrong);
    expect(faults.corruptions).toEqual([
      `the page in ${folder.pathOf(wrong)} is misplaced: it holds page 1, not page 0`,
    ]);
    await read(short);
    expect(faults.error.message).toBe(
      `cannot read ${folder.pathOf(short)}: short read of 4096 of 8192 bytes`,
    );
    faults.error = undefined;
    await read(gone);
    expect(faults.error).toMatchObject({
      code: "io-failed",
      message: expect.stringContaining("file is gone"),
    });
    await backend.close();
  });

  test.each([undefined, false])(
    "runs every workload with direct: %s, and leaves only the user's files",
    async (direct) => {
      const path = scratchFolder({ "mine.bin": "precious" });
      const { error, cases } = await runStorageBenchmark({
        ...small,
        ...brief,
        path,
        layout: "files",
        engine,
        direct,
      });
      expect([error, cases.length, readdirSync(path)]).toEqual([undefined, 3, ["mine.bin"]]);
      for (const { params, metrics } of cases) {
        expect([params.layout, metrics.corrupt_pages.value, metrics.verified_percent.value]).toEqual([
          "files",
          0,
          100,
        ]);
      }
    },
  );
});

test.each(["threads", "node", "usrbio"])(
  "--files spreads the pages over several files on %s",
  async (engine) => {
    const path = fakeMount();
    const seen = new Set();
    const onProgress = () => {
      const [scratch] = readdirSync(path).filter((name) => name.startsWith("llmkit-bench-"));
      for (const name of filesOrNone(join(path, scratch ?? "none"))) seen.add(name);
    };
    const options = { ...small, ...brief, path, files: 3, engine, usrbioLibrary, onProgress };
    const { error, cases } = await runStorageBenchmark(options);
    expect([error, readdirSync(path)]).toEqual([undefined, ["3fs-virt"]]);
    expect([...seen].sort()).toEqual(["pages-0.bin", "pages-1.bin", "pages-2.bin"]);
    for (const { params, metrics } of cases) {
      expect([params.files, metrics.corrupt_pages.value, metrics.verified_percent.value]).toEqual([
        3, 0, 100,
      ]);
      expect(metrics.achieved_depth.value).toBeLessThanOrEqual(4);
    }
  },
);

/** The benchmark may remove the folder at any moment. */
function filesOrNone(folder) {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

test("one large file keeps the params that earlier releases gave it", async () => {
  const { cases } = await runStorageBenchmark({
    ...small,
    path: scratchFolder(),
    preset: "original",
    iterations: 1,
  });
  expect(cases[0].params).toEqual({ workload: "rounds", pageBytes: PAGE, entries: 2, numjobs: 2 });
});

describe("with a model", () => {
  const mla = {
    ...tinyLlama,
    model_type: "deepseek_v2",
    n_routed_experts: 4,
    num_experts_per_tok: 2,
    moe_intermediate_size: 32,
    kv_lora_rank: 48,
    qk_rope_head_dim: 16,
    qk_nope_head_dim: 16,
    v_head_dim: 16,
  };
  // Both models take 256 bytes a token.
  const folderOf = (config) => scratchFolder({ "config.json": JSON.stringify(config) });

  test.each([
    ["sglang-file", tinyLlama, { pageBytes: 16_384, entries: 1, numjobs: 1 }],
    ["lmcache", tinyLlama, { pageBytes: 65_536, entries: 4, numjobs: 1 }],
    ["vllm", tinyLlama, { pageBytes: 16_384, entries: 1, numjobs: 32 }],
    ["sglang-hf3fs", tinyLlama, { pageBytes: 8192, entries: 8, numjobs: 16 }],
    ["sglang-hf3fs", mla, { pageBytes: 16_384, entries: 8, numjobs: 16 }],
  ])("%s has the engine's page and threads", async (preset, config, expected) => {
    const model = folderOf(config);
    const { cases } = await planStorageBenchmark({ path: model, model, preset });
    expect(cases).toMatchObject([{ workload: "sustained", ...expected }]);
  });

  test("keys and values that are read apart restore their tokens once", async () => {
    const model = folderOf(tinyLlama);
    const options = {
      path: model,
      model,
      entries: 2,
      numjobs: 1,
      sizeBytes: 32 * PAGE,
      durationMs: 20,
      direct: false,
    };
    const [{ metrics, settings }] = (await runStorageBenchmark({ ...options, preset: "sglang-hf3fs" })).cases;
    expect(metrics.restored_tokens_per_s.value / metrics.read_iops.value).toBeCloseTo(32);
    expect(settings.promptPages).toBe(2 * (8192 / 64));
  });
});

test.each([
  [{ layout: "files", engine: "io_uring" }, "engine"],
  [{ layout: "files", files: 2 }, "files"],
  [{ preset: "lmcache", workload: "store" }, "workload"],
  [{ files: 256, entries: 32 }, "files"],
  [{ preset: "constructor" }, "preset"],
])("%o is refused", (options, option) => {
  expect(() => settingsOf(options)).toThrow(expect.objectContaining({ code: "invalid-option", option }));
});

test("removing a scratch folder does not follow a link out of it", async () => {
  const mine = scratchFolder({ "a/mine": "precious" });
  const scratch = join(scratchFolder({ "scratch/deep/er/page": "" }), "scratch");
  symlinkSync(mine, join(scratch, "link"));
  await removeScratch(scratch, 30_000);
  expect([filesOrNone(scratch), filesIn(mine)]).toEqual([[], ["a/mine"]]);
});
