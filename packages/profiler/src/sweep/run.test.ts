import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { formatResult } from "@llmkit/results";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { codesOf, estimated, served } from "../../test/harness.js";
import { llama8b } from "../../test/models.js";
import { runProfile } from "../index.js";
import { readTable } from "../profile/read.js";

const namesIn = ({ profile }, workDir) => profile.files.map((file) => relative(workDir, file));

test("a server's sweep fills the cache, times the second pass, and keeps each record", async () => {
  const { server, options } = await served({ apiKey: "sk-profile-key" });
  const result = await runProfile({ ...options, apiKey: "sk-profile-key", numGpus: 2 });
  expect(result.cases.map(({ params: { isl, osl, concurrency } }) => [isl, osl, concurrency])).toEqual([
    [100, 8, 1],
    [100, 8, 18],
    [596, 8, 1],
    [596, 8, 3],
  ]);
  expect(namesIn(result, options.workDir)).toEqual([
    "raw_data.npz",
    "decode_itl_interpolation.png",
    "decode_throughput_interpolation.png",
    "selected_decode_interpolation/raw_data.npz",
    "selected_decode_interpolation/decode_itl_interpolation.png",
    "selected_decode_interpolation/decode_throughput_interpolation.png",
  ]);
  // A probe, and each prompt twice.
  expect(server.stats().requests).toBe(4 + 2 * 23);
  expect(result.cases[3].metrics.cached_share.value).toBeGreaterThan(0.99);

  const { table, metadata } = await readTable(options.workDir, "decode");
  const saved = readFileSync(
    join(options.workDir, "points", metadata.id, "decode_isl596_osl8_n3.jsonl"),
    "utf8",
  );
  const records = saved.trim().split("\n").map(JSON.parse);
  const spanMs =
    Math.max(...records.map(({ endedAtMs }) => endedAtMs)) -
    Math.min(...records.map(({ sentAtMs }) => sentAtMs));
  expect([table.x_kv_usage[3], table.y_context_length[3], table.max_kv_tokens, metadata.source]).toEqual([
    0.9,
    600,
    [2000],
    "simulated",
  ]);
  expect(table.z_itl[3]).toBeCloseTo(records.reduce((sum, { tpotMs }) => sum + tpotMs, 0) / 3, 9);
  expect(table.z_thpt_per_gpu[3]).toBeCloseTo((24 * 1000) / spanMs / 2, 6);
  expect(formatResult(result)).not.toContain("sk-profile-key");
});

test("both sweeps go into Dynamo's folders, another set-up's profile is kept, and a plot cannot fail the run", async () => {
  const workDir = scratchFolder();
  const decode = join(workDir, "selected_decode_interpolation");
  mkdirSync(join(decode, "decode_itl_interpolation.png"), { recursive: true });
  writeFileSync(join(decode, "raw_data.npz"), "theirs");
  const { result } = await estimated({ workDir, sweep: "both" });
  expect([result.error, codesOf(result), result.cases[0].source]).toEqual([
    undefined,
    ["replaced", "plot-failed"],
    "estimated",
  ]);
  expect(
    readFileSync(
      join(
        decode,
        readdirSync(decode).find((name) => /^raw_data\.\w+\.npz$/.test(name)),
      ),
      "utf8",
    ),
  ).toBe("theirs");
  expect(namesIn(result, workDir).slice(0, 3)).toEqual(
    ["raw_data.npz", "prefill_ttft_interpolation.png", "prefill_throughput_interpolation.png"].map(
      (name) => `selected_prefill_interpolation/${name}`,
    ),
  );
});

test("a profile keeps each warning about its figures, and none about its files or its grid", async () => {
  const config = JSON.stringify({ ...llama8b, model_type: "new_family" });
  const workDir = scratchFolder({ "config.json": config, "decode_itl_interpolation.png/in-the-way": "" });
  const { result } = await estimated({ workDir, model: workDir, maxKvTokens: 9000 });
  expect(codesOf(result)).toEqual(["unknown-family", "grid-narrowed", "plot-failed"]);
  expect(result.profile.doubts).toEqual(["unknown-family"]);
});

test("an adaptive sweep takes the corners, and stops at its error or says that it did not", async () => {
  const { result } = await estimated({ targetError: 3 });
  const points = result.cases.map(({ params }) => `${params.isl}/${params.concurrency}`);
  expect([points.length <= 18, result.profile.leaveOneOutError <= 3, codesOf(result)]).toEqual([
    true,
    true,
    [],
  ]);
  expect(points).toEqual(expect.arrayContaining(["100/1", "13335/1"]));
  const capped = (await estimated({ targetError: 0, maxPoints: 7 })).result;
  expect([capped.cases.length, codesOf(capped)]).toEqual([7, ["target-unmet"]]);
});

test.each([
  [{ interpolationGranularity: 1 }, "interpolationGranularity", "from 2"],
  [{ gpu: "h900" }, "gpu", "name one of t4"],
  [{ gpu: "t4" }, "numGpus", "leaves no KV cache"],
  [{ numGpus: 3 }, "numGpus", "heads"],
  [{ attentionDpSize: 2, numGpus: 1 }, "numGpus", "a multiple"],
  [{ baseUrl: "http://127.0.0.1:1" }, "baseUrl", "applies only to the method server"],
  [{ model: "none/config.json" }, "model", "no such file"],
  [{ method: "server", gpu: undefined, baseUrl: "http://127.0.0.1:1" }, "baseUrl", "cannot reach"],
  [{ method: "aiconfigurator", gpu: undefined }, "system", "is required"],
  [
    { method: "aiconfigurator", gpu: undefined, system: "h200_sxm", python: "no-such-python" },
    "python",
    "pip install aiconfigurator",
  ],
])("%j is refused", async (options, option, message) => {
  await expect(estimated(options)).rejects.toMatchObject({
    option,
    message: expect.stringContaining(message),
  });
});
