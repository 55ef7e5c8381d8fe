import { execFile, execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { MIB } from "@llmkit/core";
import { parseResult } from "@llmkit/results";
import { python } from "../../test/peers.js";

const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

export const benchServing: string = pathOf("../../apps/bench-serving/dist/bin.js");
export const bareLoop: string[] = [process.execPath, "--import", "tsx", pathOf("bare-loop.ts")];
export const httpReader: string[] = [process.execPath, "--import", "tsx", pathOf("http-reader.ts")];
export const aiperf: string = pathOf("../../.peers/serving/aiperf/bin/aiperf");
export const sglangPython: string = pathOf("../../.peers/serving/sglang/bin/python");
export const gpt2Tokenizer: string = pathOf("../../.peers/serving/gpt2");

const TIMEOUT_MS = 180_000;
const OFFLINE = {
  HF_HUB_OFFLINE: "1",
  HF_HUB_DISABLE_TELEMETRY: "1",
  DO_NOT_TRACK: "1",
  HF_HUB_CACHE: pathOf("../../.peers/serving/hub"),
};

export function installClients(): void {
  execFileSync("bash", [pathOf("install-clients.sh")], { stdio: "inherit" });
}

/** `true` gives a switch. */
export type Flags = Record<string, string | number | true>;

export function toArgs(flags: Flags): string[] {
  return Object.entries(flags).flatMap(([name, value]) =>
    value === true ? [`--${name}`] : [`--${name}`, String(value)],
  );
}

/** Runs a command to its end. Gives the user and system seconds of all its processes and threads. */
export async function cpuSecondsOf(command: string[]): Promise<number> {
  const { stdout } = await promisify(execFile)(python, [pathOf("tree_cpu.py"), ...command], {
    cwd: pathOf("."),
    env: { ...process.env, ...OFFLINE },
    timeout: TIMEOUT_MS,
    maxBuffer: 64 * MIB,
  });
  return Number(stdout);
}

/** Node's arguments for a run of bench-serving on random prompts of fixed lengths, unless `flags` differ. */
export function servingArgs(url: string, flags: Flags): string[] {
  const lengths: Flags = "dataset-path" in flags ? {} : { "random-input-len": 32, "random-range-ratio": 1 };
  return [benchServing, ...toArgs({ "base-url": url, json: true, ...lengths, ...flags })];
}

export interface Served {
  metric(name: string): number;
  clientBound: boolean;
}

export function readServed(json: string): Served {
  const { cases, warnings } = parseResult(JSON.parse(json));
  return {
    metric: (name) => cases[0].metrics[name].value,
    clientBound: warnings.some(({ code }) => code === "client-bound"),
  };
}

/** Failed requests do not reject: the result counts them. */
export function runServing(url: string, flags: Flags): Promise<Served> {
  return new Promise<string>((resolve, reject) => {
    execFile(process.execPath, servingArgs(url, flags), { timeout: TIMEOUT_MS }, (error, stdout) => {
      const onlyRequestsFailed = error?.code === 1 && stdout.includes('"completed"');
      if (error && !onlyRequestsFailed) reject(error);
      else resolve(stdout);
    });
  }).then(readServed);
}
