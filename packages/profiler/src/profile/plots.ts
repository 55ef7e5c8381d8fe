// Draws a profile's PNG plots, under the names that Dynamo's profiler gives them.
import { join } from "node:path";
import { writeFileAtomic } from "@llmkit/core";
import { type DecodeTable, type PrefillTable, type ProfileMetadata, shortName } from "./tables.js";

// It is loaded only here, so that a plan does not wait for it.
const loadCharts = () => import("@llmkit/charts");

/** Gives the paths of the files. */
export async function drawDecode(
  folder: string,
  table: DecodeTable,
  metadata: ProfileMetadata,
): Promise<string[]> {
  const { surfaceChart } = await loadCharts();
  const chart = (title: string, label: string, values: number[]): string =>
    surfaceChart({
      title,
      subtitle: subtitleOf(metadata),
      points: values.map((z, index) => ({
        x: 100 * table.x_kv_usage[index],
        y: table.y_context_length[index],
        z,
      })),
      labels: { x: "KV cache in use (%)", y: "Context length (tokens)", z: label },
    });
  const latency = chart("Decode: time per output token", "ITL (ms)", table.z_itl);
  const throughput = chart("Decode: throughput", "Tokens/s per GPU", table.z_thpt_per_gpu);
  return [
    await savePng(join(folder, "decode_itl_interpolation.png"), latency),
    await savePng(join(folder, "decode_throughput_interpolation.png"), throughput),
  ];
}

/** Gives the paths of the files. */
export async function drawPrefill(
  folder: string,
  table: PrefillTable,
  metadata: ProfileMetadata,
): Promise<string[]> {
  const { lineChart } = await loadCharts();
  const chart = (title: string, label: string, values: number[]): string =>
    lineChart({
      title,
      subtitle: subtitleOf(metadata),
      points: values.map((y, index) => ({ x: table.prefill_isl[index], y })),
      labels: { x: "Input length (tokens)", y: label },
    });
  const latency = chart("Prefill: time to first token", "TTFT (ms)", table.prefill_ttft);
  const throughput = chart("Prefill: throughput", "Tokens/s per GPU", table.prefill_thpt_per_gpu);
  return [
    await savePng(join(folder, "prefill_ttft_interpolation.png"), latency),
    await savePng(join(folder, "prefill_throughput_interpolation.png"), throughput),
  ];
}

function subtitleOf({ source, method, model, numGpus }: ProfileMetadata): string {
  const parts = [
    source === "estimated" ? `estimated by ${method}` : source,
    `${numGpus} GPU${numGpus > 1 ? "s" : ""}`,
    model && shortName(model),
  ];
  return parts.filter(Boolean).join(", ");
}

async function savePng(path: string, svg: string): Promise<string> {
  const { toPng } = await loadCharts();
  await writeFileAtomic(path, await toPng(svg));
  return path;
}
