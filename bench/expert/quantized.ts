// A Qwen3-30B-A3B layer with quantised weights, against ggml's fastest path and kt-kernel.
import { fileURLToPath } from "node:url";
import { openBackend, type WeightFormat } from "@llmkit/expert-compute";
import { usableCpus } from "@llmkit/system";
import { type LineProcess, startLineProcess } from "../../test/line-process.js";
import { ktKernelPython } from "../../test/peers.js";
import { type Comparison, type Contenders, interleave } from "../interleave.js";
import { buildGgmlLayer, ggmlContenders, startGgml, stopAll } from "./ggml.js";
import { againstLimit, againstPeers, startLimitProbe } from "./limits.js";
import { layout, loadLayer, PROBE_BYTES, ROUNDS, SIZES, timeLayer } from "./qwen-layer.js";

interface Targets {
  /** The ratio to the fastest peer, by the number of tokens. */
  speed: Record<number, number>;
  /** One token's share of the memory bandwidth. */
  bandwidth?: number;
}

const FOUR_BITS: Targets = { speed: { 1: 1.2, 32: 2, 512: 2 }, bandwidth: 0.85 };
const MORE_BITS: Targets = { speed: { 1: 1, 32: 1.5, 512: 1.5 } };

interface Contest {
  format: WeightFormat;
  /** The type of ggml that computes the same weights. It has none for FP8. */
  ggmlType?: string;
  hasKtKernel?: boolean;
  targets: Targets;
}

const contests: Contest[] = [
  { format: "q4_k", ggmlType: "q4_k", targets: FOUR_BITS },
  { format: "q4_0", ggmlType: "q4_0", targets: FOUR_BITS },
  { format: "mxfp4", ggmlType: "mxfp4", hasKtKernel: true, targets: FOUR_BITS },
  { format: "int4", ggmlType: "q4_0", hasKtKernel: true, targets: FOUR_BITS },
  { format: "q6_k", ggmlType: "q6_k", targets: MORE_BITS },
  { format: "q8_0", ggmlType: "q8_0", targets: MORE_BITS },
  { format: "fp8", hasKtKernel: true, targets: MORE_BITS },
];

export async function compareQuantized(): Promise<Comparison[]> {
  await buildGgmlLayer();
  const probe = await startLimitProbe(PROBE_BYTES);
  const comparisons: Comparison[] = [];
  try {
    for (const contest of contests) comparisons.push(...(await compareFormat(contest, probe)));
    return comparisons;
  } finally {
    await probe.stop();
  }
}

async function compareFormat(contest: Contest, probe: LineProcess): Promise<Comparison[]> {
  const { format, ggmlType, targets } = contest;
  const ggml = ggmlType ? await startGgml(ggmlType) : {};
  const ktKernel = contest.hasKtKernel ? await startKtKernel(format) : {};
  const native = await openBackend({ backend: "native" });
  const comparisons: Comparison[] = [];
  try {
    const experts = await loadLayer(native, { dtype: "bf16", weightFormat: format });
    for (const { tokens, passes } of SIZES) {
      const { ours, limit, ...peers } = await interleave(ROUNDS, {
        ours: () => timeLayer(native, experts, tokens, passes),
        ...ggmlContenders(ggml, tokens, passes),
        ...ktContenders(ktKernel, tokens, passes),
        ...(tokens === 1 && { limit: () => probe.ask<number>("read") }),
      });
      comparisons.push(againstPeers(`${format}, ${tokens} tokens`, ours, peers, targets.speed[tokens]));
      if (!limit) continue;
      const share = againstLimit(
        "  of memory bandwidth",
        ours,
        layout.topK * experts[0].weightBytes,
        limit,
        "GB/s",
      );
      comparisons.push({ ...share, target: targets.bandwidth });
    }
    return comparisons;
  } finally {
    await Promise.all([stopAll(ggml), stopAll(ktKernel), native.close()]);
  }
}

/** Its caller spins beside its workers, so a short pass may be faster with a CPU left free for that. */
async function startKtKernel(format: WeightFormat): Promise<Record<string, LineProcess>> {
  const script = fileURLToPath(new URL("kt_layer.py", import.meta.url));
  const workersByName = { "kt-kernel": usableCpus(), "with a CPU free": Math.max(1, usableCpus() - 1) };
  const started: Record<string, LineProcess> = {};
  for (const [name, workers] of Object.entries(workersByName)) {
    started[name] = startLineProcess(ktKernelPython, [script, format, String(workers)]);
    // Waits for its weights.
    await started[name].ask({ tokens: 1, passes: 1 });
  }
  return started;
}

/** Its passes of many tokens take seconds, so each round has one of them, with all the workers. */
function ktContenders(peers: Record<string, LineProcess>, tokens: number, passes: number): Contenders {
  const question = { tokens, passes: tokens === 1 ? passes : 1 };
  const tried = Object.entries(peers).slice(0, tokens === 1 ? undefined : 1);
  return Object.fromEntries(tried.map(([name, peer]) => [name, () => peer.ask<number>(question)]));
}
