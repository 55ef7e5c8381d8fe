// The whole default run of bench-expert, against the same workload in PyTorch and grpcio.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { parseResult } from "@llmkit/results";
import { type Comparison, interleave, median, ratios } from "../interleave.js";
import { benchExpert, type Device, startPythonPeer } from "./programs.js";

const TARGETS: Record<Device, number> = { cpu: 4.5, cuda: 2 };

async function ourTokensPerSecond(device: Device): Promise<number> {
  const args = [benchExpert, "--json", "--port", "0", "--device", device];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  return parseResult(JSON.parse(stdout)).cases[0].metrics.tokens_per_s.value;
}

export async function compareDefaultRun(device: Device): Promise<Comparison[]> {
  const peer = startPythonPeer("default-run", device);
  try {
    // The peer goes first, so that its start-up does not overlap our run.
    const { theirs, ours } = await interleave(5, {
      theirs: () => peer.ask<number>({}),
      ours: () => ourTokensPerSecond(device),
    });
    const figures = `llmkit ${median(ours).toFixed(0)}, PyTorch + grpcio ${median(theirs).toFixed(0)} tokens/s`;
    return [{ name: "tokens/s", figures, ratios: ratios(ours, theirs), target: TARGETS[device] }];
  } finally {
    await peer.stop();
  }
}
