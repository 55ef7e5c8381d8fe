// Compares the time of a forward pass with the best peer's, and with the machine's memory bandwidth and FMA peak.
import { fileURLToPath } from "node:url";
import { compile, usableCpus } from "@llmkit/system";
import { type LineProcess, startLineProcess } from "../../test/line-process.js";
import { type Comparison, median, ratios } from "../interleave.js";

/** The share of the machine's own limit that a pass must reach. */
const LIMIT_TARGET = 0.8;

export async function startLimitProbe(bytes: number): Promise<LineProcess> {
  const output = fileURLToPath(new URL("../../.peers/limits", import.meta.url));
  const folder = fileURLToPath(new URL(".", import.meta.url));
  await compile({
    folder,
    sources: [{ file: "limits.cc" }],
    output,
    flags: ["-march=native", "-ffp-contract=fast"],
  });
  return startLineProcess(output, [String(usableCpus()), String(bytes)]);
}

export function againstPeers(
  name: string,
  ours: number[],
  peers: Record<string, number[]>,
  target?: number,
): Comparison {
  const best = Object.values(peers).reduce((a, b) => (median(a) <= median(b) ? a : b));
  const figures = Object.entries({ llmkit: ours, ...peers }).map(
    ([who, ms]) => `${who} ${Number(median(ms).toPrecision(3))}`,
  );
  return { name, figures: `${figures.join(", ")} ms`, ratios: ratios(best, ours), target };
}

/** `ours` is in milliseconds a pass, `work` in bytes or FLOPs a pass, and `limit` in the same a second. */
export function againstLimit(
  name: string,
  ours: number[],
  work: number,
  limit: number[],
  unit: string,
): Comparison {
  const rates = ours.map((ms) => (1000 * work) / ms);
  const figures = `llmkit ${(median(rates) / 1e9).toFixed(0)} of ${(median(limit) / 1e9).toFixed(0)} ${unit}`;
  return { name, figures, ratios: ratios(rates, limit), target: LIMIT_TARGET };
}
