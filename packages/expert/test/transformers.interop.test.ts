import { fileURLToPath } from "node:url";
import { tolerances } from "@llmkit/expert-compute";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startLineProcess } from "../../../test/line-process.js";
import { python, tfjsFolder } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { startPair } from "./layers.js";

process.env.LLMKIT_TFJS_DIR = tfjsFolder;
let peer;
beforeAll(() => {
  peer = startLineProcess(python, [fileURLToPath(new URL("transformers_peer.py", import.meta.url))]);
});
afterAll(() => peer.stop());

const forms = [
  [{ family: "qwen3_moe" }, "model.layers.1.mlp.experts.5.up_proj.weight"],
  [{ family: "deepseek_v3", sharded: true }, "model.layers.1.mlp.experts.5.up_proj.weight"],
  [{ family: "mixtral", sharded: true }, "model.layers.1.block_sparse_moe.experts.5.w3.weight"],
  [{ family: "qwen3_moe", fused: true }, "model.layers.1.mlp.experts.gate_up_proj"],
  [
    { family: "qwen3_vl_moe", fused: true, transposed: true },
    "model.language_model.layers.1.mlp.experts.gate_up_proj",
  ],
];

async function expectSame(form, name, backend) {
  const folder = scratchFolder();
  const [written, shards] = await peer.ask({ do: "write", folder, ...form });
  expect([written, shards > 1]).toEqual([name, form.sharded ?? false]);
  const { server } = await startPair({ weights: folder, backend });
  const errors = await peer.ask({ do: "compare", folder, port: server.port });
  expect([server.info.dtype, errors.length]).toEqual([form.dtype, 3]);
  for (const error of errors) expect(error).toBeLessThan(tolerances[form.dtype]);
  return { folder, server };
}

test.each(
  forms.flatMap(([form, name]) => ["fp32", "bf16", "fp16"].map((dtype) => [{ ...form, dtype }, name])),
)("%j gives the MoE block's output in v0, v1 and v2", (form, name) => expectSame(form, name));

test.each([
  [{ family: "deepseek_v3", dtype: "bf16", fp8: "float" }, `${forms[1][1]}_scale_inv`],
  [{ family: "qwen3_moe", dtype: "fp32", fp8: "float" }, `${forms[0][1]}_scale_inv`],
  [{ family: "qwen3_moe", dtype: "fp32", fp8: "ue8m0" }, `${forms[0][1]}_scale_inv`],
  [{ family: "qwen3_moe", dtype: "fp32", fp8: "float", fused: true }, `${forms[3][1]}_scale_inv`],
])("%j gives the dequantised block's output, and stays in 8 bits", async (form, name) => {
  const { server } = await expectSame(form, name);
  expect([server.info.weightFormat, server.info.weightBytes < 1.2 * 3 * 96 * 64]).toEqual(["fp8", true]);
});

test.each(["wasm", "tfjs"])("so does the %s backend", (backend) =>
  expectSame({ ...forms[2][0], dtype: "fp32" }, forms[2][1], backend),
);

test("grpcio reads v2's refusals, also one that comes before its upload ends", async () => {
  const { folder, server } = await expectSame({ ...forms[0][0], dtype: "fp32" }, forms[0][1]);
  const refusal = (tokens) => peer.ask({ do: "refusals", folder, port: server.port, tokens });
  expect(await refusal(1)).toEqual([
    "INVALID_ARGUMENT",
    expect.stringContaining("expert id 6 is out of range"),
  ]);
  expect(await refusal(280_000)).toEqual([
    "RESOURCE_EXHAUSTED",
    expect.stringContaining("the limit is 100 MiB"),
  ]);
});
