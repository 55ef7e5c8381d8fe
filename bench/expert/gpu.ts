// The cuda backend against PyTorch on the same GPU. Each side starts and ends with its tensors in host memory.
import { floatFormats, openBackend, seededWeights } from "@llmkit/expert-compute";
import { type Comparison, interleave } from "../interleave.js";
import { timePass } from "./forward.js";
import { againstPeers } from "./limits.js";
import { startPythonPeer } from "./programs.js";
import { loadLayer, SIZES, timeLayer } from "./qwen-layer.js";

const ROUNDS = 5;
const PASSES = 101;
const BATCH_SIZES = [1, 32, 128];
const LAYER_PASSES = 21;
const LEVEL = 1;
/** No thread pool spins after a GPU's pass, and a pause would only let its clocks fall. */
const SETTLE_MS = 0;

export async function compareGpuForward(): Promise<Comparison[]> {
  const cuda = await openBackend({ backend: "cuda" });
  const torch = startPythonPeer("gpu", "cuda");
  const comparisons: Comparison[] = [];
  try {
    for (const dtype of floatFormats) {
      const expert = await cuda.load(seededWeights({ dtype }));
      for (const batch of BATCH_SIZES) {
        const inTorch = (peer: string) => () => torch.ask<number>({ peer, dtype, batch, passes: PASSES });
        // The peer goes first, so that its start-up does not overlap our passes.
        const contenders = {
          PyTorch: inTorch("PyTorch"),
          ours: () => timePass(cuda, expert, batch, "wall", PASSES),
          fused: inTorch("PyTorch fused"),
          onWorker: () => timePass(cuda, expert, batch, "own", PASSES),
        };
        const { ours, onWorker, ...peers } = await interleave(ROUNDS, contenders, SETTLE_MS);
        comparisons.push(againstPeers(`${dtype} batch ${batch}`, ours, peers, LEVEL));
        comparisons.push(againstPeers("  without the hand-over", onWorker, peers));
      }
    }
    return comparisons;
  } finally {
    await Promise.all([torch.stop(), cuda.close()]);
  }
}

export async function compareGpuLayer(): Promise<Comparison[]> {
  const cuda = await openBackend({ backend: "cuda" });
  const torch = startPythonPeer("layer", "cuda");
  const comparisons: Comparison[] = [];
  try {
    for (const dtype of floatFormats) {
      const experts = await loadLayer(cuda, { dtype });
      for (const { tokens } of SIZES) {
        const inTorch = (peer: string) => () =>
          torch.ask<number>({ peer, dtype, tokens, passes: LAYER_PASSES });
        const contenders = {
          "PyTorch loop": inTorch("loop"),
          ours: () => timeLayer(cuda, experts, tokens, LAYER_PASSES),
          "PyTorch grouped": inTorch("grouped"),
        };
        const { ours, ...peers } = await interleave(ROUNDS, contenders, SETTLE_MS);
        comparisons.push(againstPeers(`${dtype}, ${tokens} tokens`, ours, peers, LEVEL));
      }
    }
    return comparisons;
  } finally {
    await Promise.all([torch.stop(), cuda.close()]);
  }
}
