import { fileURLToPath } from "node:url";
import { usableCpus } from "@llmkit/system";
import { type LineProcess, startLineProcess } from "../../test/line-process.js";
import { python } from "../../test/peers.js";

export const benchExpert: string = fileURLToPath(
  new URL("../../apps/bench-expert/dist/bin.js", import.meta.url),
);

export type Device = "cpu" | "cuda";

/** The peers' own PyTorch is a CPU build, so a GPU's peer runs on the Python on PATH. */
export function startPythonPeer(suite: string, device: Device = "cpu"): LineProcess {
  return startLineProcess(device === "cpu" ? python : "python3", [
    fileURLToPath(new URL("peers.py", import.meta.url)),
    suite,
    String(usableCpus()),
    device,
  ]);
}
