// Counts the launches that the tuner's search takes on paper, over many models, engines and GPUs whose true overheads
// are drawn at random and hidden from it. Each answer is checked against a trial of every count.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { GIB, streamKey, uniformAt } from "@llmkit/core";
import { loadModel } from "@llmkit/model";
import { adapters } from "../../packages/tuner/src/engines/list.js";
import { layerExpertBytes } from "../../packages/tuner/src/model/facts.js";
import { factsOf } from "../../packages/tuner/src/model/read.js";
import { estimateMemory } from "../../packages/tuner/src/search/estimate.js";
import { resolveSettings } from "../../packages/tuner/src/settings.js";
import { type PaperResult, type PaperTuning, searchOn } from "../../packages/tuner/test/paper.js";
import { type Comparison, median } from "../interleave.js";

const MODELS = [
  "deepseek-ai/DeepSeek-V3",
  "deepseek-ai/DeepSeek-V2-Lite",
  "moonshotai/Kimi-K2-Instruct",
  "Qwen/Qwen3-30B-A3B",
  "Qwen/Qwen3-235B-A22B",
  "Qwen/Qwen3-VL-30B-A3B-Instruct",
  "Qwen/Qwen3.5-35B-A3B",
  "mistralai/Mixtral-8x7B-v0.1",
  "openai/gpt-oss-120b",
  "meta-llama/Llama-4-Maverick-17B-128E-Instruct",
  "databricks/DBRX",
];
const GPU_SIZES_GIB = [16, 24, 32, 48, 80, 96, 141];
const TENSOR_PARALLEL_SIZES = [1, 2, 4, 8];
const DRAWS_PER_GPU = 5;

const TARGET_MEDIAN_LAUNCHES = 4;
const TARGET_LAUNCHES_OVER_BISECTION = 3;

/** Gives a uniform random number between the two. */
type Draw = (low: number, high: number) => number;

interface Condition {
  name: string;
  /** The median's target holds only where the log has its figures and the estimate is an honest one. */
  isOrdinary: boolean;
  apply(paper: PaperTuning, draw: Draw): PaperTuning;
}

interface Outcome extends PaperResult {
  steps: number;
  engine: string;
}

const conditions: Condition[] = [
  { name: "log and nvidia-smi", isOrdinary: true, apply: (paper) => ({ ...paper, hasSmi: true }) },
  { name: "log alone", isOrdinary: true, apply: (paper) => paper },
  { name: "no figures", isOrdinary: false, apply: withQuietLog },
  { name: "estimate off by up to 4x", isOrdinary: false, apply: withWrongEstimate },
  {
    name: "off, and no figures",
    isOrdinary: false,
    apply: (paper, draw) => withQuietLog(withWrongEstimate(paper, draw)),
  },
];

function withQuietLog(paper: PaperTuning): PaperTuning {
  return { ...paper, world: { ...paper.world, isQuiet: true } };
}

function withWrongEstimate(paper: PaperTuning, draw: Draw): PaperTuning {
  const { stepBytes, otherBytes, freeBytes = 0 } = paper.estimate;
  const distort = (bytes: number): number => bytes * 4 ** draw(-1, 1);
  return {
    ...paper,
    estimate: {
      ...paper.estimate,
      stepBytes: distort(stepBytes),
      otherBytes: distort(otherBytes),
      freeBytes: distort(freeBytes),
    },
  };
}

/** Every model, engine, tensor-parallel size and GPU, each with several draws of the hidden overheads. */
async function* papers(draw: Draw): AsyncGenerator<PaperTuning> {
  const gpuSizes = GPU_SIZES_GIB.flatMap((gib) => Array(DRAWS_PER_GPU).fill(gib * GIB));
  for (const name of MODELS) {
    const localConfig = join(process.env.MODEL_CONFIGS ?? ".", basename(name));
    const shape = await loadModel(existsSync(localConfig) ? localConfig : name);
    for (const { engine, usesAllGpus } of adapters) {
      for (const tensorParallelSize of usesAllGpus ? [undefined] : TENSOR_PARALLEL_SIZES) {
        const settings = resolveSettings({ engine, tensorParallelSize });
        const subject = { settings, model: factsOf(name, shape, settings) };
        for (const gpuBytes of gpuSizes) yield withHiddenOverheads(subject, gpuBytes, draw);
      }
    }
  }
}

function withHiddenOverheads(subject: PaperTuning["subject"], gpuBytes: number, draw: Draw): PaperTuning {
  const { model } = subject;
  const { engine } = subject.settings;
  const layerBytes = engine === "ktransformers" ? layerExpertBytes(model) : 0;
  const maxActivationGib = engine === "llama-server" ? 1 : 2.5;
  const world = {
    engine,
    experts: model.experts,
    moeLayerIndices: model.moeLayerIndices,
    gpuBytes,
    contextBytes: draw(0.3, 1.5) * GIB,
    otherBytes: model.otherBytes * draw(1, 1.2) + draw(0, 1.5) * GIB,
    expertBytes: model.expertBytes * (engine === "vllm" ? 1 : draw(1, 1.08)),
    kvBytesPerToken: model.kvBytesPerToken * draw(0.9, 1.1),
    startBytes: draw(0.1, 2) * GIB,
    requestBytes: layerBytes * draw(1, 1.3) + draw(0.1, maxActivationGib) * GIB,
  };
  return { subject, world, estimate: estimateMemory(subject, gpuBytes) };
}

export async function countLaunches(): Promise<Comparison[]> {
  const key = streamKey(Number(process.env.SEED ?? 1));
  let drawn = 0;
  const draw: Draw = (low, high) => low + (high - low) * uniformAt(key, drawn++);

  const outcomes = conditions.map((): Outcome[] => []);
  for await (const paper of papers(draw)) {
    for (const [index, condition] of conditions.entries()) {
      const result = await searchOn(condition.apply(paper, draw));
      outcomes[index].push({ ...result, steps: paper.estimate.steps, engine: paper.world.engine });
    }
  }
  return conditions.flatMap((condition, index) => comparisonsOf(condition, outcomes[index]));
}

function comparisonsOf({ name, isOrdinary }: Condition, all: Outcome[]): Comparison[] {
  // Where all experts or none fit, the answer comes easily, and would flatter the median.
  const inside = all.filter(({ truth = 0, steps }) => truth > 0 && truth < steps);
  const insideMedian = medianComparison(`${name}: boundary inside`, inside);
  const exact = all.filter(({ answer, truth }) => answer?.max === truth).length;
  const overBisection = Math.max(...all.map(({ searchLaunches, bisection }) => searchLaunches - bisection));

  const comparisons: Comparison[] = [
    { name: `${name}: exact`, figures: `${exact} of ${all.length}`, ratios: [exact / all.length], target: 1 },
    {
      name: `${name}: worst`,
      figures: `bisection plus ${overBisection}${isOrdinary ? "" : `; inside, ${insideMedian.figures}`}`,
      ratios: [TARGET_LAUNCHES_OVER_BISECTION / Math.max(1, overBisection)],
      target: 1,
    },
  ];
  if (!isOrdinary) return comparisons;
  const insideKtransformers = inside.filter(({ engine }) => engine === "ktransformers");
  return [
    ...comparisons,
    medianComparison(`${name}: all`, all),
    insideMedian,
    medianComparison(`${name}: inside, KTransformers`, insideKtransformers),
  ];
}

function medianComparison(name: string, outcomes: Outcome[]): Comparison {
  const search = median(outcomes.map(({ searchLaunches }) => searchLaunches));
  const withConfirmation = median(outcomes.map(({ launches }) => launches));
  const bisection = median(outcomes.map(({ bisection }) => bisection));
  return {
    name,
    figures: `median ${search}, ${withConfirmation} with the confirmation, bisection ${bisection}, of ${outcomes.length}`,
    ratios: [TARGET_MEDIAN_LAUNCHES / withConfirmation],
    target: 1,
  };
}
