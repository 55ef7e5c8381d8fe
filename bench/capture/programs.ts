import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { CaptureReport } from "@llmkit/capture";
import { MIB } from "@llmkit/core";

export const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));
export const captureExperiments: string = pathOf("../../apps/capture-experiments/dist/bin.js");

/** Runs capture-experiments. A run that finds drift resolves too, with the drift in its report. */
export function runCapture(cwd: string, args: string[], env?: NodeJS.ProcessEnv): Promise<CaptureReport> {
  const options = {
    cwd,
    env: { ...process.env, INIT_CWD: cwd, ...env },
    timeout: 900_000,
    maxBuffer: 64 * MIB,
  };
  return new Promise((resolve, reject) => {
    execFile(process.execPath, [captureExperiments, "--json", ...args], options, (error, stdout) =>
      stdout ? resolve(JSON.parse(stdout).capture) : reject(error),
    );
  });
}
