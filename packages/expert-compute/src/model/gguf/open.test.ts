import { join } from "node:path";
import { expect, test } from "vitest";
import { ggufFile } from "../../../../../test/gguf.js";
import { scratchFolder } from "../../../../../test/scratch.js";
import { describeModel } from "../describe-model.js";
import { openCheckpoint } from "../source.js";

const Q8_0 = 8;
const keys = {
  "general.architecture": "qwen3moe",
  "qwen3moe.expert_count": 2,
  "qwen3moe.expert_used_count": 1,
};
const stack = (name, shape = [2, 32, 32]) => ({
  name: `blk.0.ffn_${name}`,
  shape,
  type: Q8_0,
  data: Buffer.alloc((shape.reduce((a, b) => a * b) / 32) * 34),
});
const [gate, up, down] = ["gate", "up", "down"].map((name) => stack(`${name}_exps.weight`));
const sound = ggufFile(keys, [gate, up, down]);

async function open(bytes) {
  const weights = join(scratchFolder({ model: bytes }), "model");
  const model = await describeModel({ weights });
  await (await openCheckpoint(weights, model, { layers: [0], experts: [0, 1] })).close();
  return model;
}

test("a file without an extension gives its own shapes", async () => {
  expect(await open(sound)).toMatchObject({ hiddenSize: 32, numExperts: 2, topK: 1, weightFormat: "q8_0" });
});

test.each([
  [sound.subarray(0, -100), /truncated|ends|cut/],
  [Buffer.from("version https://git-lfs.github.com/spec/v1\n"), "it is a Git LFS pointer"],
  [
    ggufFile({ ...keys, "qwen3moe.expert_count": 3 }, [gate, up, down]),
    "holds 2 experts, but qwen3moe.expert_count is 3",
  ],
  [ggufFile({ ...keys, "qwen3moe.expert_used_count": 3 }, [gate, up, down]), "must be from 1 to 2, got 3"],
  [ggufFile(keys, [gate, down]), "no tensor blk.0.ffn_up_exps.weight"],
  [ggufFile(keys, [stack("gate_exps.weight", [2, 64, 32]), up, down]), "the model's other experts need"],
  [ggufFile(keys, [gate, up, down, stack("up_exps.scale")]), "ffn_up_exps.scale means a form of expert"],
  [ggufFile(keys, [stack("down.weight")]), "no routed experts"],
  [ggufFile({ "general.architecture": "llama4" }, [gate, up, down]), "routing weights scale"],
])("faulty file %# is refused with its cause", (bytes, cause) => expect(open(bytes)).rejects.toThrow(cause));
