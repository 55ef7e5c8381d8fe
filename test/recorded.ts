import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "./scratch.js";

/** A reply or a log of the real vLLM, which CI does not install. */
export function recordedVllm(name: string): string {
  return readFileSync(new URL(`recorded/vllm/${name}`, import.meta.url), "utf8");
}

/**
 * A folder for the PATH, whose `nvidia-smi` gives a real H200's answer to each query that llmkit makes, and fails on any
 * other. The answers are from different moments, and the UUID is made up. `changes` replace some of them.
 */
export function recordedNvidiaSmi(changes: Record<string, string> = {}): string {
  const recorded = JSON.parse(
    readFileSync(new URL("recorded/nvidia-smi/h200.json", import.meta.url), "utf8"),
  );
  const answers = Object.entries({ ...recorded, ...changes });
  const branches = answers.map(([args, output]) => `  '${args}') printf %s '${output}' ;;`);
  const script = ["#!/bin/sh", 'case "$*" in', ...branches, "  *) exit 2 ;;", "esac"].join("\n");
  const folder = scratchFolder({ "nvidia-smi": script });
  chmodSync(join(folder, "nvidia-smi"), 0o755);
  return folder;
}
