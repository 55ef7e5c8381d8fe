// Reads a folder of measured closed-loop runs. docs/estimate.md gives its layout.
import { join } from "node:path";
import { csvRecords, MIB, readTextFile } from "@llmkit/core";
import { type SizedEngineName, sizedEngineNames } from "@llmkit/engines";
import {
  findGpuSheet,
  kvDtypes,
  loadModel,
  type ModelShape,
  type Placement,
  placeModel,
} from "@llmkit/model";
import type { ClosedLoad } from "../../packages/sizing/src/estimate/closed-loop.js";
import { formatsOf } from "../../packages/sizing/src/formats.js";
import { weightChoices } from "../../packages/sizing/src/option-table.js";

const MAX_CSV_BYTES = 256 * MIB;
/** The mean of lengths that are drawn from 0.8 to 1 times the stated ones. */
const DRAWN_LENGTH_SHARE = 0.9;

export interface Run {
  row: Record<string, string>;
  /** The folder of the model's config.json. */
  folder: string;
  /** Checkpoints of one architecture, such as a model and its FP8 copy, count as one model. */
  model: string;
  /** Runs of one set-up differ in their load alone. */
  setup: string;
  engine: SizedEngineName;
  placement: Placement;
  load: ClosedLoad;
  tpotMs: number;
  ttftMs: number;
}

export function servingRunsFolder(): string {
  const folder = process.env.SERVING_RUNS;
  if (!folder) throw new Error("set SERVING_RUNS to the folder that docs/estimate.md describes");
  return folder;
}

/** With `asStated`, the columns are taken as they are, without what the sources' notes add to them. */
export async function readRuns(folder: string, { asStated = false } = {}): Promise<Run[]> {
  const shapes = new Map<string, ModelShape>();
  const placements = new Map<string, Placement>();
  const runs: Run[] = [];
  for (const stated of await readRows(join(folder, "runs.csv"))) {
    const row = asStated ? stated : withNotes(stated);
    const modelFolder = join(folder, "configs", row.model.replace("/", "--"));
    const shape = shapes.get(row.model) ?? (await loadModel(modelFolder));
    shapes.set(row.model, shape);
    const engine = sizedEngineNames.find((name) => name === row.engine);
    if (!engine) throw new Error(`runs.csv names the unknown engine ${row.engine}`);

    const layout = [row.model, row.gpu, row.num_gpus, row.dp, row.ep, row.weight_dtype, row.kv_dtype].join();
    const placement = placements.get(layout) ?? placementOf(shape, row);
    placements.set(layout, placement);
    const date = /date=([\d-]+)/.exec(row.notes)?.[1];
    runs.push({
      row,
      folder: modelFolder,
      model: [shape.hiddenSize, shape.layers, shape.routedExperts].join(),
      setup: [layout, row.source, engine, row.engine_version, date].join(),
      engine,
      placement,
      load: {
        isl: Math.round(Number(row.isl)),
        osl: Math.round(Number(row.osl)),
        concurrency: Number(row.concurrency),
        requestsPerClient: Number(row.requests) / Number(row.concurrency) || undefined,
      },
      tpotMs: Number(row.tpot_ms),
      ttftMs: Number(row.ttft_ms),
    });
  }
  return runs;
}

async function readRows(path: string): Promise<Record<string, string>[]> {
  const text = await readTextFile(path, MAX_CSV_BYTES);
  const lines: string[][] = [];
  for await (const { cells } of csvRecords([text.replaceAll("\r", "")], {
    delimiter: ",",
    hasQuoting: true,
    isSpaced: false,
  })) {
    if (cells.length > 1) lines.push(cells);
  }
  const [columns, ...rows] = lines;
  return rows.map((cells) => Object.fromEntries(columns.map((column, at) => [column, cells[at]])));
}

/** Adds what the sources say outside the columns: the lengths' spread, the count of requests, and one KV dtype. */
function withNotes(row: Record<string, string>): Record<string, string> {
  const lengthShare = row.notes.includes("lengths=uniform 0.8x-1x") ? DRAWN_LENGTH_SHARE : 1;
  const isInferenceXLlama = row.source === "aic-inferencex" && row.model.includes("Llama");
  return {
    ...row,
    isl: String(lengthShare * Number(row.isl)),
    osl: String(lengthShare * Number(row.osl)),
    requests: /requests=(\d+)/.exec(row.notes)?.[1] ?? "",
    kv_dtype: row.kv_dtype || (isInferenceXLlama ? "fp8" : ""),
  };
}

function placementOf(shape: ModelShape, row: Record<string, string>): Placement {
  const gpu = findGpuSheet(row.gpu);
  if (!gpu) throw new Error(`runs.csv names the unknown GPU ${row.gpu}`);
  return placeModel(shape, {
    gpu,
    gpus: Number(row.num_gpus),
    attentionDp: Number(row.dp) || 1,
    expertParallel: shape.isMoe ? Number(row.ep) || 1 : 1,
    ...formatsOf(shape, {
      weightDtype: weightChoices.find((name) => name === row.weight_dtype),
      kvDtype: kvDtypes.find((name) => name === row.kv_dtype),
    }),
  });
}
