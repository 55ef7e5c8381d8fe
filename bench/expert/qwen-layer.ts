// Our side of a Qwen3-30B-A3B layer under uniform routing.
import { MIB } from "@llmkit/core";
import { type Backend, type Expert, type ExpertShape, seededWeights } from "@llmkit/expert-compute";
import { fromFloat32 } from "@llmkit/tensor";
import { openRouter } from "../../packages/expert/src/benchmark/layer/routing.js";
import { median } from "../interleave.js";

export const ROUNDS = 7;
export const layout = { hiddenSize: 2048, intermediateSize: 768, numExperts: 128, topK: 8, moeLayers: [0] };
/** This is larger than the CPU caches, so that the probe reads from memory. */
export const PROBE_BYTES: number = 512 * MIB;
/** The numbers of tokens, each with its timed passes. */
export const SIZES = [
  { tokens: 1, passes: 101 },
  { tokens: 32, passes: 7 },
  { tokens: 512, passes: 3 },
];

export async function loadLayer(
  backend: Backend,
  format: Pick<ExpertShape, "dtype" | "weightFormat">,
): Promise<Expert[]> {
  const experts: Expert[] = [];
  for (let idx = 0; idx < layout.numExperts; idx++) {
    experts.push(await backend.load(seededWeights({ ...layout, ...format, idx })));
  }
  return experts;
}

/** The median wall time of several passes after an untimed one, each with its own routing. */
export async function timeLayer(
  backend: Backend,
  experts: Expert[],
  tokens: number,
  passes: number,
): Promise<number> {
  const { dtype, hiddenSize } = experts[0];
  const router = await openRouter({ ...layout, dtype }, 1, {});
  const values = new Float32Array(tokens * hiddenSize).map((_, i) => Math.sin(i));
  const input = fromFloat32(values, dtype, [tokens, hiddenSize]);
  const routings = Array.from({ length: passes + 1 }, (_, visit) =>
    router.draw({ layer: 0, visit, visits: passes + 1, tokens }),
  );
  const times: number[] = [];
  for (const routing of routings) {
    const started = performance.now();
    await backend.run([{ experts, input, routing }]);
    times.push(performance.now() - started);
  }
  return median(times.slice(1));
}
