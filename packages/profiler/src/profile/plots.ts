import { join } from "node:path";
import { writeFileAtomic } from "@llmkit/core";
import { type About, type DecodeTable, type PrefillTable, shortName } from "./tables.js";

// Loaded here, so that a plan does not pay for it.
const charts = () => import("@llmkit/charts");

/** These give the names of the files. */
export async function drawDecode(folder: string, table: DecodeTable, about: About): Promise<string[]> {
  const { surfaceChart } = await charts();
  const chart = (title: string, z: string, heights: number[]): string =>
    surfaceChart({
      ...{ title, subtitle: subtitleOf(about) },
      points: heights.map((height, at) => ({
        x: 100 * table.x_kv_usage[at],
        y: table.y_context_length[at],
        z: height,
      })),
      labels: { x: "KV cache in use (%)", y: "Context length (tokens)", z },
    });
  return save(folder, {
    "decode_itl_interpolation.png": chart("Decode: time per output token", "ITL (ms)", table.z_itl),
    "decode_throughput_interpolation.png": chart(
      "Decode: throughput",
      "Tokens/s per GPU",
      table.z_thpt_per_gpu,
    ),
  });
}

export async function drawPrefill(folder: string, table: PrefillTable, about: About): Promise<string[]> {
  const { lineChart } = await charts();
  const chart = (title: string, y: string, heights: number[]): string =>
    lineChart({
      ...{ title, subtitle: subtitleOf(about) },
      points: heights.map((height, at) => ({ x: table.prefill_isl[at], y: height })),
      labels: { x: "Input length (tokens)", y },
    });
  return save(folder, {
    "prefill_ttft_interpolation.png": chart("Prefill: time to first token", "TTFT (ms)", table.prefill_ttft),
    "prefill_throughput_interpolation.png": chart(
      "Prefill: throughput",
      "Tokens/s per GPU",
      table.prefill_thpt_per_gpu,
    ),
  });
}

function subtitleOf({ source, method, model, numGpus }: About): string {
  return [
    source === "estimated" ? `estimated by ${method}` : source,
    `${numGpus} GPU${numGpus > 1 ? "s" : ""}`,
    model && shortName(model),
  ]
    .filter(Boolean)
    .join(", ");
}

async function save(folder: string, drawings: Record<string, string>): Promise<string[]> {
  const { toPng } = await charts();
  for (const [name, svg] of Object.entries(drawings))
    await writeFileAtomic(join(folder, name), await toPng(svg));
  return Object.keys(drawings);
}
