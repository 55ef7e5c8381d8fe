// A Qwen3-30B-A3B layer with float weights, against PyTorch and ggml.
import { openBackend } from "@llmkit/expert-compute";
import { type Comparison, interleave } from "../interleave.js";
import { buildGgmlLayer, ggmlContenders, startGgml, stopAll } from "./ggml.js";
import { againstLimit, againstPeers, startLimitProbe } from "./limits.js";
import { startPythonPeer } from "./programs.js";
import { layout, loadLayer, PROBE_BYTES, ROUNDS, SIZES, timeLayer } from "./qwen-layer.js";

const TORCH_TARGET = 1.5;

export async function compareLayer(): Promise<Comparison[]> {
  await buildGgmlLayer();
  const ggml = await startGgml("bf16");
  const torch = startPythonPeer("layer");
  const probe = await startLimitProbe(PROBE_BYTES);
  const native = await openBackend({ backend: "native" });
  const comparisons: Comparison[] = [];
  try {
    for (const dtype of ["bf16", "fp32"] as const) {
      const experts = await loadLayer(native, { dtype });
      // Waits for the peer's weights.
      await torch.ask({ peer: "loop", dtype, tokens: 1, passes: 1 });
      for (const { tokens, passes } of SIZES) {
        const inTorch = (peer: string) => () => torch.ask<number>({ peer, dtype, tokens, passes });
        const samples = await interleave(ROUNDS, {
          "PyTorch loop": inTorch("loop"),
          ours: () => timeLayer(native, experts, tokens, passes),
          "PyTorch grouped": inTorch("grouped"),
          ...(dtype === "bf16" && ggmlContenders(ggml, tokens, passes)),
          ...(tokens === 1 && { limit: () => probe.ask<number>("read") }),
        });
        const { ours, limit, "ggml plain": inGgml, ...peers } = samples;
        comparisons.push(againstPeers(`${dtype}, ${tokens} tokens`, ours, peers, TORCH_TARGET));
        if (inGgml) comparisons.push(againstPeers("  against ggml", ours, { ggml: inGgml }, 1));
        if (!limit) continue;
        const bytes = layout.topK * experts[0].weightBytes;
        comparisons.push(againstLimit("  of memory bandwidth", ours, bytes, limit, "GB/s"));
      }
    }
    return comparisons;
  } finally {
    await Promise.all([torch.stop(), probe.stop(), native.close(), stopAll(ggml)]);
  }
}
