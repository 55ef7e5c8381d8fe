// The whole default run of bench-expert, against the same workload in PyTorch and grpcio.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { parseResult } from "@llmkit/results";
import { type Comparison, interleave, median, ratios } from "../interleave.js";
import { benchExpert, startPythonPeer } from "./programs.js";

async function ourTokensPerSecond(): Promise<number> {
  const { stdout } = await promisify(execFile)(process.execPath, [benchExpert, "--json", "--port", "0"]);
  return parseResult(JSON.parse(stdout)).cases[0].metrics.tokens_per_s.value;
}

export async function compareDefaultRun(): Promise<Comparison[]> {
  const peer = startPythonPeer("default-run");
  try {
    // The peer goes first, so that its start-up does not overlap our run.
    const { theirs, ours } = await interleave(5, {
      theirs: () => peer.ask<number>({}),
      ours: ourTokensPerSecond,
    });
    const figures = `llmkit ${median(ours).toFixed(0)}, PyTorch + grpcio ${median(theirs).toFixed(0)} tokens/s`;
    return [{ name: "tokens/s", figures, ratios: ratios(ours, theirs), target: 4.5 }];
  } finally {
    await peer.stop();
  }
}
