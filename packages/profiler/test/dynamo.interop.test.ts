import { expect, test } from "vitest";
import { askPython } from "../../../test/peers.js";
import { readTable } from "../src/profile/read.js";
import { decodeThroughput, prefillThroughput } from "../src/sizing/dynamo.js";
import { estimated, estimatedH200, hasPublished, measuredH200 } from "./harness.js";

const lengths = [50, 350, 1000, 3150, 7000, 12_345, 50_000];
const itls = [1, 8, 15, 25, 100];

/** Dynamo's own throughputs, after checking that ours are the same. */
async function agreeOn(folder, files = []) {
  const theirs = askPython(new URL("dynamo_peer.py", import.meta.url), { folder, files, lengths, itls });
  const { table: prefill } = await readTable(folder, "prefill");
  const { table: decode } = await readTable(folder, "decode");
  const ours = [
    ...lengths.map((isl) => prefillThroughput(prefill, isl)),
    ...lengths.flatMap((context) => itls.map((itl) => decodeThroughput(decode, context, itl))),
  ];
  const ratios = [...theirs.prefill, ...theirs.decode].map((value, at) =>
    Number((ours[at] / value).toFixed(3)),
  );
  expect(ratios).toEqual(ours.map(() => 1));
  return theirs;
}

test("NumPy and Dynamo's planner load our profile, and its throughputs are those that we show for it", async () => {
  const { workDir, result } = await estimated({ sweep: "both" });
  const { arrays } = await agreeOn(
    workDir,
    result.profile.files.filter((file) => file.endsWith(".npz")),
  );
  expect(arrays).toEqual({
    x_kv_usage: "float64 (36,)",
    y_context_length: "float64 (36,)",
    z_itl: "float64 (36,)",
    z_thpt_per_gpu: "float64 (36,)",
    max_kv_tokens: "int64 (1,)",
    prefill_isl: "int64 (17,)",
    prefill_ttft: "float64 (17,)",
    prefill_thpt_per_gpu: "float64 (17,)",
  });
});

test.skipIf(!hasPublished).each([measuredH200, estimatedH200])(
  "they agree on a published profile: %#",
  async (folder) => {
    expect((await agreeOn(folder)).decode).toHaveLength(35);
  },
);
