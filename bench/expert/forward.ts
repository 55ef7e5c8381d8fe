// One pass through one expert of the default shape, against PyTorch, ONNX Runtime, tfjs and the machine's limits.
import {
  type Backend,
  type Expert,
  flopsPerToken,
  openBackend,
  seededWeights,
  type WeightFormat,
} from "@llmkit/expert-compute";
import { fromFloat32 } from "@llmkit/tensor";
import { tfjsFolder } from "../../test/peers.js";
import { type Comparison, type Contenders, interleave, median } from "../interleave.js";
import { againstLimit, againstPeers, startLimitProbe } from "./limits.js";
import { startPythonPeer } from "./programs.js";

const ROUNDS = 7;
const PASSES = 5;

/** The median of several passes after an untimed one. The `own` clock leaves out the hand-over to the backend,
 * which favours a peer. */
export async function timePass(
  backend: Backend,
  expert: Expert,
  batch: number,
  clock: "wall" | "own",
  passes = PASSES,
): Promise<number> {
  const values = new Float32Array(batch * expert.hiddenSize).map((_, i) => Math.sin(i));
  const input = fromFloat32(values, expert.dtype, [batch, expert.hiddenSize]);
  const times: number[] = [];
  for (let pass = 0; pass <= passes; pass++) {
    const started = performance.now();
    const { computeMs } = await backend.run([{ expert, input }]);
    times.push(clock === "own" ? computeMs : performance.now() - started);
  }
  return median(times.slice(1));
}

export async function compareForward(): Promise<Comparison[]> {
  process.env.LLMKIT_TFJS_DIR ??= tfjsFolder;
  const torch = startPythonPeer("torch");
  const onnx = startPythonPeer("onnx");
  const native = await openBackend({ backend: "native" });
  const tfjs = await openBackend({ backend: "tfjs", device: "cpu" });
  const tfjsExpert = await tfjs.load(seededWeights());
  const probe = await startLimitProbe(tfjsExpert.weightBytes);
  const comparisons: Comparison[] = [];
  try {
    // Waits for the peers to start.
    const once = { batch: 1, passes: 1 };
    await Promise.all([
      torch.ask({ peer: "PyTorch", dtype: "fp32", ...once }),
      onnx.ask(once),
      probe.ask("read"),
    ]);
    for (const dtype of ["fp32", "bf16"] satisfies WeightFormat[]) {
      const expert = await native.load(seededWeights({ dtype }));
      for (const batch of [1, 32, 128]) {
        const inTorch = (peer: string) => () => torch.ask<number>({ peer, dtype, batch, passes: PASSES });
        // ONNX Runtime and tfjs have no bf16 product on a CPU, and the probe measures fp32.
        const fp32Only: Contenders = {
          limit: () => probe.ask<number>(batch === 1 ? "read" : "fma"),
          "PyTorch oneDNN": inTorch("PyTorch oneDNN"),
          "ONNX Runtime": () => onnx.ask<number>({ batch, passes: PASSES }),
          tfjs: () => timePass(tfjs, tfjsExpert, batch, "own"),
        };
        const { ours, limit, ...peers } = await interleave(ROUNDS, {
          PyTorch: inTorch("PyTorch"),
          ours: () => timePass(native, expert, batch, "wall"),
          ...(dtype === "fp32" ? fp32Only : {}),
        });
        const name = `${dtype} batch ${batch}`;
        const isDefaultCase = dtype === "fp32" && batch === 32;
        comparisons.push(againstPeers(name, ours, peers, isDefaultCase ? 1.3 : 1));
        if (!limit) continue;
        const flops = batch * flopsPerToken(expert);
        comparisons.push(
          batch === 1
            ? againstLimit("  of memory bandwidth", ours, expert.weightBytes, limit, "GB/s")
            : againstLimit("  of FMA peak", ours, flops, limit, "GFLOP/s"),
        );
      }
    }
    return comparisons;
  } finally {
    await Promise.all([torch.stop(), onnx.stop(), probe.stop(), native.close(), tfjs.close()]);
  }
}
