import { readFileSync } from "node:fs";

/** A reply or a log of the real vLLM, which CI does not install. */
export function recordedVllm(name: string): string {
  return readFileSync(new URL(`recorded/vllm/${name}`, import.meta.url), "utf8");
}
