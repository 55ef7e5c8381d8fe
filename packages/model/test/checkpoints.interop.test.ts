import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { askPython } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { loadModel, parseModelConfig, weightBytes } from "../src/index.js";
import { readCheckpoint } from "../src/weights/checkpoint.js";
import { tinyConfigs } from "./tiny-configs.js";

const script = new URL("checkpoints.py", import.meta.url);

function write(cases: object[]): { folder: string; weights: number }[] {
  const folders = cases.map(() => scratchFolder());
  const counts = askPython<number[]>(
    script,
    cases.map((each, i) => ({ ...each, folder: folders[i] })),
  );
  return folders.map((folder, i) => ({ folder, weights: counts[i] }));
}

const savedConfig = (folder: string) => JSON.parse(readFileSync(join(folder, "config.json"), "utf8"));

test("each family's matrices have the sizes and the names that transformers saves", async () => {
  const written = write(tinyConfigs.map((config) => ({ config })));
  for (const [i, { folder, weights }] of written.entries()) {
    const type = tinyConfigs[i].model_type;
    const shape = await loadModel(folder);
    const params = shape.embeddingParams + shape.outputParams + shape.layerParams + shape.routedExpertParams;
    expect.soft(params, type).toBe(weights);
    expect.soft(shape.weights.source, type).toBe("headers");
    // Only gpt-oss's experts have biases, which headers count.
    if (type !== "gpt_oss") {
      expect.soft(weightBytes(shape).routedExperts, type).toBe(2 * shape.routedExpertParams);
    }

    // transformers saves these two under the published names only as part of a multimodal model.
    if (type === "minimax_m3_vl_text" || type === "step3p5") continue;
    // A list of every saved module must leave nothing to quantise.
    const names = [...(await readCheckpoint(folder)).keys()];
    const modules = names.map((name) => name.replace(/\.weight$/, ""));
    const stacks = names.flatMap(
      (name) => /^.*(\.experts(?=\.\D)|moe(?=\.input_linear))/.exec(name)?.[0] ?? [],
    );
    const ignore = [...modules, ...stacks.map((stack) => `re:${stack}`)];
    const config_groups = { W4A16: ["Linear"] };
    const quantization_config = { quant_method: "compressed-tensors", config_groups, ignore };
    const { routedExperts, other } = weightBytes(
      parseModelConfig({ ...savedConfig(folder), quantization_config }),
    );
    expect.soft(routedExperts + other, type).toBe(2 * weights);
  }
});

const llama = {
  model_type: "llama",
  vocab_size: 384,
  hidden_size: 256,
  intermediate_size: 512,
  num_hidden_layers: 2,
  num_attention_heads: 4,
  num_key_value_heads: 2,
};
const NORM_BYTES = 5 * 256 * 2;

/** The config's arithmetic against the tensors that the library wrote, in bytes. */
async function shortfalls(cases: object[]): Promise<number[]> {
  const written = write(cases.map((each) => ({ config: llama, ...each })));
  const compare = async ({ folder }) => {
    const stored = await loadModel(folder);
    expect(stored.weights.source).toBe("headers");
    return weightBytes(stored).other - NORM_BYTES - weightBytes(parseModelConfig(savedConfig(folder))).other;
  };
  return Promise.all(written.map(compare));
}

test("a config gives the bytes that compressed-tensors writes", async () => {
  const presets = ["W4A16", "W4A16_ASYM", "W8A8", "FP8_DYNAMIC", "FP8_BLOCK", "NVFP4A16", "MXFP4A16", "W4A8"];
  const configs = [
    ...presets.map((preset) => ({ config_groups: { [preset]: ["Linear"] }, ignore: ["lm_head"] })),
    {
      config_groups: { W4A16: ["Linear"] },
      ignore: ["re:.*layers\\.0\\.", "mlp", "model.layers.1.mlp.up_proj"],
    },
    {
      config_groups: {
        W4A16: ["Linear", "model.layers.0.self_attn.q_proj"],
        FP8_DYNAMIC: ["re:.*self_attn.*"],
        W8A16: ["re:.*(down|o)_proj"],
      },
    },
  ];
  expect(await shortfalls(configs.map((compressed) => ({ compressed })))).toEqual(configs.map(() => 0));
});

test("a config gives the bytes that bitsandbytes writes, less its notes on each matrix", async () => {
  const options = [
    { load_in_4bit: true, bnb_4bit_quant_type: "nf4" },
    { load_in_4bit: true, bnb_4bit_quant_type: "nf4", bnb_4bit_use_double_quant: true },
    {
      load_in_4bit: true,
      bnb_4bit_quant_type: "nf4",
      llm_int8_skip_modules: ["model.layers.0.mlp", "o_proj"],
    },
    { load_in_8bit: true },
  ];
  // Each of at most 15 matrices has under 200 bytes of JSON. The smallest matrix changes by 32,000.
  for (const bytes of await shortfalls(options.map((bitsandbytes) => ({ bitsandbytes })))) {
    expect(Math.abs(bytes)).toBeLessThan(15 * 200);
  }
});

test("a config gives the bytes that ModelOpt exports", async () => {
  const recipes = [
    "FP8_DEFAULT_CFG",
    "FP8_PER_CHANNEL_PER_TOKEN_CFG",
    "FP8_2D_BLOCKWISE_WEIGHT_ONLY_CFG",
    "MXFP8_DEFAULT_CFG",
    "NVFP4_DEFAULT_CFG",
    "NVFP4_MLP_ONLY_CFG",
  ];
  // AWQ also keeps a 16-bit factor for each input of the two matrices a layer that do not follow a norm.
  const smoothingBytes = 2 * (256 + 512) * 2;
  const cases = [...recipes, "INT4_AWQ_CFG"].map((modelopt) => ({ modelopt }));
  expect(await shortfalls(cases)).toEqual([...recipes.map(() => 0), smoothingBytes]);
});
