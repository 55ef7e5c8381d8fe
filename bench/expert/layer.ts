// A Qwen3-30B-A3B layer under uniform routing.
import { MIB } from "@llmkit/core";
import {
  type Backend,
  type Expert,
  openBackend,
  seededWeights,
  type WeightFormat,
} from "@llmkit/expert-compute";
import { fromFloat32 } from "@llmkit/tensor";
import { openRouter } from "../../packages/expert/src/benchmark/layer/routing.js";
import { type Comparison, interleave, median } from "../interleave.js";
import { againstLimit, againstPeers, startLimitProbe } from "./limits.js";
import { startPythonPeer } from "./programs.js";

const ROUNDS = 7;
const layout = { hiddenSize: 2048, intermediateSize: 768, numExperts: 128, topK: 8, moeLayers: [0] };
/** This is larger than the CPU caches, so that the probe reads from memory. */
const PROBE_BYTES = 512 * MIB;
/** The timed passes for each number of tokens. */
const PASSES = { 1: 31, 32: 7, 512: 3 };

/** The median wall time of several passes after an untimed one, each with its own routing. */
async function timeLayer(
  backend: Backend,
  experts: Expert[],
  tokens: number,
  passes: number,
): Promise<number> {
  const { dtype, hiddenSize } = experts[0];
  const router = await openRouter({ ...layout, dtype }, 1, {});
  const values = new Float32Array(tokens * hiddenSize).map((_, i) => Math.sin(i));
  const input = fromFloat32(values, dtype, [tokens, hiddenSize]);
  const times: number[] = [];
  for (let visit = 0; visit <= passes; visit++) {
    const routing = router.draw({ layer: 0, visit, visits: passes + 1, tokens });
    const started = performance.now();
    await backend.run([{ experts, input, routing }]);
    times.push(performance.now() - started);
  }
  return median(times.slice(1));
}

export async function compareLayer(): Promise<Comparison[]> {
  const torch = startPythonPeer("layer");
  const probe = await startLimitProbe(PROBE_BYTES);
  const native = await openBackend({ backend: "native" });
  const comparisons: Comparison[] = [];
  try {
    for (const dtype of ["bf16", "fp32"] satisfies WeightFormat[]) {
      const experts: Expert[] = [];
      for (let idx = 0; idx < layout.numExperts; idx++) {
        experts.push(await native.load(seededWeights({ ...layout, dtype, idx })));
      }
      // Waits for the peer's weights.
      await torch.ask({ peer: "loop", dtype, tokens: 1, passes: 1 });
      for (const [size, passes] of Object.entries(PASSES)) {
        const tokens = Number(size);
        const inTorch = (peer: string) => () => torch.ask<number>({ peer, dtype, tokens, passes });
        const { ours, limit, ...peers } = await interleave(ROUNDS, {
          "PyTorch loop": inTorch("loop"),
          ours: () => timeLayer(native, experts, tokens, passes),
          "PyTorch grouped": inTorch("grouped"),
          ...(tokens === 1 && { limit: () => probe.ask<number>("read") }),
        });
        comparisons.push(againstPeers(`${dtype}, ${tokens} tokens`, ours, peers, 1.5));
        if (limit) {
          comparisons.push(
            againstLimit("  of memory bandwidth", ours, layout.topK * experts[0].weightBytes, limit, "GB/s"),
          );
        }
      }
    }
    return comparisons;
  } finally {
    await Promise.all([torch.stop(), probe.stop(), native.close()]);
  }
}
