import { fileURLToPath } from "node:url";
import { usableCpus } from "@llmkit/system";
import { type LineProcess, startLineProcess } from "../../test/line-process.js";
import { python } from "../../test/peers.js";

export const benchExpert: string = fileURLToPath(
  new URL("../../apps/bench-expert/dist/bin.js", import.meta.url),
);

export function startPythonPeer(suite: string): LineProcess {
  return startLineProcess(python, [
    fileURLToPath(new URL("peers.py", import.meta.url)),
    suite,
    String(usableCpus()),
  ]);
}
