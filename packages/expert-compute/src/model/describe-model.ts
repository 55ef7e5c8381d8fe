// Works out what a model's routed experts look like, from a GGUF file, from a config or from options.
import { stat } from "node:fs/promises";
import { dirname } from "node:path";
import { type CheckedOptions, checkOptions, checkValue, type OptionsOf } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import { type DType, dtypes } from "@llmkit/tensor";
import { ExpertError } from "../error.js";
import { modelDefaults, modelOptions } from "../option-table.js";
import { checkShape, matricesOf, matrixShape, nameOfFormat, seededFormatOf } from "../shape.js";
import { formatsInMix, isQuantized, nameOfMix } from "../weight-format.js";
import { countUp } from "./choice.js";
import { formatOfConfig, loadConfig, modelOf } from "./from-config.js";
import { readGgufLayout } from "./gguf/architecture.js";
import { findGguf } from "./gguf/open.js";
import { readLayerFormats } from "./source.js";
import type { LayerFormat, MoeModel } from "./types.js";

/** The config is `model`, or else lies beside `weights`. Without either, the sizes come from the other options. */
export interface ModelOptions extends OptionsOf<typeof modelOptions> {
  signal?: AbortSignal;
}

type CheckedModelOptions = CheckedOptions<typeof modelOptions>;

export async function describeModel(given: ModelOptions): Promise<MoeModel> {
  const options = checkOptions(modelOptions, given, ExpertError);
  const model =
    options.weights === undefined
      ? await describeSeeded(options, given.signal)
      : await describeCheckpoint(options.weights, options, given.signal);
  const topK = checkValue("topK", modelOptions.topK.type, options.topK ?? model.topK, ExpertError);
  if (topK > model.numExperts) {
    throw ExpertError.invalidOption(
      "topK",
      `must be at most the ${model.numExperts} experts of a layer, got ${topK}`,
    );
  }
  return { ...model, weightFormat: undefined, ...checkShape(model), topK };
}

async function describeSeeded(options: CheckedModelOptions, signal?: AbortSignal): Promise<MoeModel> {
  const { weightFormat } = options;
  const base =
    options.model === undefined
      ? fromOptions(options)
      : checkSizes(
          modelOf(
            await loadConfig(options.model, "model", { revision: options.revision, signal }),
            false,
            "model",
          ),
          options,
        );
  const format = weightFormat === undefined ? formatOfConfig(base, "model") : { weightFormat };
  const model = { ...base, dtype: options.dtype ?? base.dtype, ...format };
  return { ...model, warnings: [...model.warnings, ...fallbackNotes(model)] };
}

function fromOptions(options: CheckedModelOptions): MoeModel {
  const numExperts = options.numExperts ?? modelDefaults.numExperts;
  return {
    hiddenSize: options.hiddenSize ?? modelDefaults.hiddenSize,
    intermediateSize: options.intermediateSize ?? modelDefaults.intermediateSize,
    dtype: modelDefaults.dtype,
    numExperts,
    topK: Math.min(modelDefaults.topK, numExperts),
    moeLayers: countUp(options.numLayers ?? modelDefaults.numLayers),
    warnings: [],
  };
}

/** Throws if the format cannot hold the model's rows, and notes the matrices that get another. */
function fallbackNotes(model: MoeModel): Warning[] {
  const asked = model.weightFormat ?? model.dtype;
  return matricesOf(model).flatMap((matrix) => {
    const held = nameOfFormat(seededFormatOf(model, matrix));
    if (held === asked) return [];
    const [, columns] = matrixShape(model, matrix);
    const message = `${matrix}'s rows of ${columns} are not whole ${asked} blocks, so it is ${held}, as in llama.cpp`;
    return { code: "format-fallback", severity: "note", message };
  });
}

async function describeCheckpoint(
  path: string,
  options: CheckedModelOptions,
  signal?: AbortSignal,
): Promise<MoeModel> {
  const { base, statedDtype } = await readCheckpointModel(path, options, signal);
  const { weightFormat: asked } = options;
  const widenTo = asked === undefined || isQuantized(asked) ? undefined : asked;
  const dtype = options.dtype ?? statedDtype;
  const model = checkSizes(
    { ...base, conversion: { floats: widenTo ?? dtype, quantized: widenTo } },
    options,
  );
  const layerFormats = await readLayerFormats(path, { ...model, dtype: dtype ?? model.dtype });
  if (layerFormats.length === 0) return { ...model, dtype: dtype ?? model.dtype, weightFormat: asked };

  const weightFormat = nameOfMix(layerFormats.map((layer) => layer.weightFormat));
  if (asked !== undefined && !formatsInMix(weightFormat).includes(asked)) {
    const rule = `must be the checkpoint's own, ${weightFormat}, or a float format to widen it to`;
    throw ExpertError.invalidOption("weightFormat", `${rule}; got ${asked}`);
  }
  return {
    ...model,
    // The checkpoint decides, as it does in transformers, so that fp32 weights are not rounded unasked.
    dtype: dtype ?? floatFormatOf(layerFormats) ?? model.dtype,
    weightFormat,
    storedBytes: Math.max(...layerFormats.map(({ storedBytes }) => storedBytes)),
    layerFormats,
  };
}

async function readCheckpointModel(
  path: string,
  options: CheckedModelOptions,
  signal?: AbortSignal,
): Promise<{ base: MoeModel; statedDtype?: DType }> {
  const gguf = await findGguf(path);
  if (gguf && options.model !== undefined) {
    throw ExpertError.invalidOption("model", "must be left out, since a GGUF file gives its own sizes");
  }
  // llama.cpp keeps its hidden states in fp32.
  if (gguf) return { base: { ...readGgufLayout(gguf), dtype: "fp32", warnings: [] } };

  const option = options.model === undefined ? "weights" : "model";
  const folder = (await stat(path)).isFile() ? dirname(path) : path;
  const config = await loadConfig(options.model ?? folder, option, { revision: options.revision, signal });
  return { base: modelOf(config, true, option), statedDtype: config.dtypeStated ? config.dtype : undefined };
}

function floatFormatOf([first]: LayerFormat[]): DType | undefined {
  return dtypes.find((dtype) => dtype === first.weightFormat);
}

/** Returns the model. An option may repeat one of its sizes, but not change it. */
function checkSizes(model: MoeModel, options: CheckedModelOptions): MoeModel {
  const sizes = {
    hiddenSize: model.hiddenSize,
    intermediateSize: model.intermediateSize,
    numExperts: checkValue("numExperts", modelOptions.numExperts.type, model.numExperts, ExpertError),
    numLayers: model.moeLayers.length,
  };
  for (const option of Object.keys(sizes) as (keyof typeof sizes)[]) {
    const given = options[option];
    if (given !== undefined && given !== sizes[option]) {
      throw ExpertError.invalidOption(
        option,
        `must be the model's, ${sizes[option]}, or be left out; got ${given}`,
      );
    }
  }
  return model;
}
