import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { streamKey, uniformAt } from "@llmkit/core";
import { loadModel } from "@llmkit/model";
import { factsOf } from "../../packages/tuner/src/model/facts.js";
import { tunerEngines } from "../../packages/tuner/src/options.js";
import { estimateMemory } from "../../packages/tuner/src/search/estimate.js";
import { settle } from "../../packages/tuner/src/settings.js";
import { type Paper, type Searched, searchOn } from "../../packages/tuner/test/paper.js";
import { type Comparison, median } from "../interleave.js";

const GIB = 2 ** 30;
const models = [
  ...["deepseek-ai/DeepSeek-V3", "deepseek-ai/DeepSeek-V2-Lite", "moonshotai/Kimi-K2-Instruct"],
  ...["Qwen/Qwen3-30B-A3B", "Qwen/Qwen3-235B-A22B", "Qwen/Qwen3-VL-30B-A3B-Instruct", "Qwen/Qwen3.5-35B-A3B"],
  ...["mistralai/Mixtral-8x7B-v0.1", "openai/gpt-oss-120b", "meta-llama/Llama-4-Maverick-17B-128E-Instruct"],
  "databricks/DBRX",
];
const gpusGb = [16, 24, 32, 48, 80, 96, 141];
const DRAWS = 5;

type Draw = (low: number, high: number) => number;

const conditions: Record<string, (paper: Paper, draw: Draw) => Paper> = {
  "log and nvidia-smi": (paper) => ({ ...paper, hasSmi: true }),
  "log alone": (paper) => paper,
  "no figures": (paper) => ({ ...paper, world: { ...paper.world, isQuiet: true } }),
  "estimate off by up to 4x": farOff,
  "off, and no figures": (paper, draw) => ({
    ...farOff(paper, draw),
    world: { ...paper.world, isQuiet: true },
  }),
};
/** The median's target holds where the log has its figures and the estimate is an honest one. */
const ORDINARY = 2;

function farOff(paper: Paper, draw: Draw): Paper {
  const { stepBytes, otherBytes, freeBytes = 0 } = paper.estimate;
  const off = (bytes: number): number => bytes * 4 ** draw(-1, 1);
  return {
    ...paper,
    estimate: {
      ...paper.estimate,
      stepBytes: off(stepBytes),
      otherBytes: off(otherBytes),
      freeBytes: off(freeBytes),
    },
  };
}

/** Every model, engine, GPU and tensor-parallel size, each with several draws of the hidden overheads. */
async function* papers(): AsyncGenerator<[Paper, Draw]> {
  let drawn = 0;
  const draw: Draw = (low, high) =>
    low + (high - low) * uniformAt(streamKey(Number(process.env.SEED ?? 1)), drawn++);
  for (const name of models) {
    const local = join(process.env.MODEL_CONFIGS ?? ".", basename(name));
    const shape = await loadModel(existsSync(local) ? local : name);
    for (const engine of tunerEngines) {
      for (const tensorParallelSize of engine === "llama-server" ? [undefined] : [1, 2, 4, 8]) {
        const settings = settle({ engine, tensorParallelSize });
        const subject = { settings, model: factsOf(name, shape, settings) };
        for (const gb of gpusGb.flatMap((size) => Array(DRAWS).fill(size)))
          yield [hide(subject, gb * GIB, draw), draw];
      }
    }
  }
}

function hide(subject: Paper["subject"], gpuBytes: number, draw: Draw): Paper {
  const {
    settings: { engine },
    model,
  } = subject;
  const layerBytes = engine === "ktransformers" ? model.expertBytes / model.moeLayerIndices.length : 0;
  const world = {
    ...{ ...model, engine, gpuBytes },
    contextBytes: draw(0.3, 1.5) * GIB,
    otherBytes: model.otherBytes * draw(1, 1.2) + draw(0, 1.5) * GIB,
    expertBytes: model.expertBytes * (engine === "vllm" ? 1 : draw(1, 1.08)),
    kvBytesPerToken: model.kvBytesPerToken * draw(0.9, 1.1),
    startBytes: draw(0.1, 2) * GIB,
    requestBytes: layerBytes * draw(1, 1.3) + draw(0.1, engine === "llama-server" ? 1 : 2.5) * GIB,
  };
  return { subject, world, estimate: estimateMemory(subject, gpuBytes) };
}

export async function countLaunches(): Promise<Comparison[]> {
  const runs = Object.keys(conditions).map(() => [] as (Searched & { steps: number; engine: string })[]);
  for await (const [paper, draw] of papers()) {
    for (const [index, change] of Object.values(conditions).entries())
      runs[index].push({
        ...(await searchOn(change(paper, draw))),
        steps: paper.estimate.steps,
        engine: paper.world.engine,
      });
  }
  return Object.keys(conditions).flatMap((condition, index) => {
    const all = runs[index];
    // Where all or none fit the answer comes easily, so these would flatter the median.
    const inside = all.filter(({ truth = 0, steps }) => truth > 0 && truth < steps);
    const exact = all.filter(({ answer, truth }) => answer?.max === truth).length;
    const over = Math.max(...all.map(({ searchLaunches, bisection }) => searchLaunches - bisection));
    const some = {
      all,
      "boundary inside": inside,
      "inside, KTransformers": inside.filter(({ engine }) => engine === "ktransformers"),
    };
    const medians = Object.entries(some).map(([name, runs]) => {
      const [search, whole, bisection] = (["searchLaunches", "launches", "bisection"] as const).map((key) =>
        median(runs.map((run) => run[key])),
      );
      const figures = `median ${search}, ${whole} with the confirmation, bisection ${bisection}, of ${runs.length}`;
      return { name: `${condition}: ${name}`, figures, ratios: [4 / whole], target: 1 };
    });
    const worst = `bisection plus ${over}${index < ORDINARY ? "" : `; inside, ${medians[1].figures}`}`;
    return [
      {
        name: `${condition}: exact`,
        figures: `${exact} of ${all.length}`,
        ratios: [exact / all.length],
        target: 1,
      },
      { name: `${condition}: worst`, figures: worst, ratios: [3 / Math.max(1, over)], target: 1 },
      ...(index < ORDINARY ? medians : []),
    ];
  });
}
