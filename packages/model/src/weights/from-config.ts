// Sizes the weights from a config alone: each matrix by the format that the quantisation config gives it.
import type { ConfigKeys } from "../config-keys.js";
import { DTYPE_BYTES } from "../dtype.js";
import { ModelError } from "../error.js";
import { kindOf, storedBytes, summarize } from "../quantization/formats.js";
import { findSection, listedNames, methodOf, readKvQuantization, readScheme } from "../quantization/read.js";
import { type QuantizationScheme, unknownFormat, unknownSize } from "../quantization/scheme.js";
import type { CoreSizes, Experts, MatrixKind, ModelShape, OtherParams, WeightSizes } from "../shape.js";
import { listMatrices, type Matrix, type MatrixContext, usualDenseWidths } from "./matrices.js";
import { type ModuleNames, moduleNamesOf } from "./naming.js";

/** These model types tie their embeddings unless the config says otherwise. */
const TIED_TYPES = /^(gemma|gpt2|gpt_bigcode|opt|bloom|falcon|cohere|starcoder2|ernie4_5|minicpm3)/;
const UNQUANTISED_DTYPE = /^(b?float16|bf16|fp16)$/;
/** From this version on, transformers holds the experts of every family in one tensor a layer. */
const STACKING_VERSION = 5;
/** This is ten times the experts of the largest published model, and few enough to match one by one. */
const MAX_LISTED_EXPERTS = 1_000_000;

/** What the readers of attention and experts have found. */
export interface ParsedLayout
  extends CoreSizes,
    Experts,
    Pick<ModelShape, "attention" | "dtype" | "knownFamily"> {
  /** The language model's type. */
  type: string;
  expertDtype?: string;
  /** From a family's own reader. */
  denseWidths?: number[];
}

export type WeightFacts = OtherParams & Pick<ModelShape, "quantization" | "kvQuantization" | "weights">;

/** `keys` are the language model's, and `levels` the config and the models nested in it. */
export function readWeights(keys: ConfigKeys, levels: ConfigKeys[], layout: ParsedLayout): WeightFacts {
  const section = findSection(levels);
  const listed = listedNames(section);
  const isTied =
    keys.get("tie_word_embeddings") ?? levels[0].get("tie_word_embeddings") ?? TIED_TYPES.test(layout.type);
  const naming = moduleNamesOf(layout.type, layout.knownFamily, listed);
  const savedBy = Number.parseInt(String(levels[0].get("transformers_version")), 10);
  const denseWidths = layout.denseWidths ?? usualDenseWidths(keys, layout);
  const context: MatrixContext = {
    ...layout,
    keys,
    denseWidths,
    naming: savedBy >= STACKING_VERSION ? { ...naming, hasStackedExperts: true } : naming,
    isTied: Boolean(isTied),
    listsEachExpert: false,
  };
  const params = totalByRole(listMatrices(context), ({ rows, columns }) => rows * columns);
  return {
    embeddingParams: params.embedding,
    outputParams: params.output,
    layerParams: params.layer,
    feedForwardLayers: denseWidths.filter(
      (width, index) => width > 0 || layout.moeLayerIndices.includes(index),
    ).length,
    kvQuantization: readKvQuantization(section),
    ...readSizes(section, listed, context, layout),
  };
}

function readSizes(
  section: ConfigKeys | undefined,
  listed: string[],
  context: MatrixContext,
  { dtype, isMoe, expertDtype, knownFamily }: ParsedLayout,
): Pick<ModelShape, "quantization" | "weights"> {
  const modelDtypeBytes = DTYPE_BYTES[dtype];
  const method = section ? methodOf(section) : (expertDtype ?? "unknown");
  let scheme: QuantizationScheme | undefined;
  try {
    if (!section && expertDtype && !UNQUANTISED_DTYPE.test(expertDtype)) {
      throw unknownFormat("expert_dtype", expertDtype);
    }
    scheme = section && readScheme(section, { modelDtypeBytes, isMoe, expertDtype });
    if (!scheme?.formats.length) return { quantization: null, weights: addUpSizes(context, modelDtypeBytes) };
    if (!knownFamily) checkModulesKnown(listed, context.naming);
    const listsEachExpert = tellsExpertsApart(listed, context);
    const weights = addUpSizes({ ...context, listsEachExpert }, modelDtypeBytes, scheme);
    return { quantization: summarize(method, scheme.formats), weights };
  } catch (error) {
    if (!(error instanceof ModelError) || error.code !== "unsupported-quantization") throw error;
    return {
      quantization: summarize(method, scheme?.formats ?? []),
      weights: { source: "unknown", reason: error.message },
    };
  }
}

function addUpSizes(
  context: MatrixContext,
  modelDtypeBytes: number,
  scheme?: QuantizationScheme,
): WeightSizes {
  const matrices = Array.from(listMatrices(context), (matrix) => ({
    ...matrix,
    format: matrix.isPlain ? undefined : scheme?.formatOf(matrix),
  }));
  if (scheme?.includeList && !matrices.some(({ format }) => format)) {
    throw unknownSize(
      `the quantisation config's ${scheme.includeList} name no module that is known in this model`,
    );
  }
  const bytes = totalByRole(matrices, ({ format, rows, columns }) =>
    format ? storedBytes(format, rows, columns) : rows * columns * modelDtypeBytes,
  );
  const commonestKind = (role: Matrix["role"]): MatrixKind => {
    const weightsByKind = new Map<MatrixKind, number>([["plain", 0]]);
    for (const { format, rows, columns, count } of matrices.filter((matrix) => matrix.role === role)) {
      const kind = kindOf(format);
      weightsByKind.set(kind, (weightsByKind.get(kind) ?? 0) + count * rows * columns);
    }
    return [...weightsByKind].reduce((most, each) => (each[1] > most[1] ? each : most))[0];
  };
  return {
    source: "config",
    routedExpertBytes: bytes.expert,
    layerBytes: bytes.layer,
    embeddingBytes: bytes.embedding,
    outputBytes: bytes.output,
    towerBytes: 0,
    expertKind: commonestKind("expert"),
    layerKind: commonestKind("layer"),
  };
}

function totalByRole<Item extends Matrix>(
  matrices: Iterable<Item>,
  amountOf: (matrix: Item) => number,
): Record<Matrix["role"], number> {
  const totals = { embedding: 0, output: 0, layer: 0, expert: 0 };
  for (const matrix of matrices) totals[matrix.role] += matrix.count * amountOf(matrix);
  return totals;
}

/** Whether a name or pattern has a digit after `experts`, other than that of a name like `w1`. */
function tellsExpertsApart(listed: string[], { routedExperts, moeLayers }: Experts): boolean {
  if (!listed.some((entry) => /experts.*(?<![a-z])\d/.test(entry))) return false;
  if (routedExperts * moeLayers <= MAX_LISTED_EXPERTS) return true;
  throw unknownSize(
    `the quantisation config names single experts, and ${routedExperts} a layer are too many`,
  );
}

/** An unknown family's module names are a guess. A quantisation config that lists other names disproves it. */
function checkModulesKnown(listed: string[], naming: ModuleNames): void {
  const known = new Set([...naming.attention, ...naming.mlp, "linear_attn"]);
  for (const entry of listed) {
    if (/vis(ion|ual)|audio|mtp|norm|router/.test(entry)) continue;
    const module = /\blayers\.\d+\.(\w+)\.\w/.exec(entry)?.[1];
    if (module === undefined || known.has(module)) continue;
    throw unknownSize(`the quantisation config names ${entry}, and this model's modules are not known`);
  }
}
