import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { engineDeployments } from "@llmkit/engines";

const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));
/** A replica that needs every flag. */
const replica = {
  model: "owner/model",
  revision: "v2",
  gpus: 8,
  attentionDp: 4,
  expertParallel: 8,
  quantisesToFp8: true,
  hasFp8Cache: true,
  contextLength: 5000,
  maxRunning: 100,
  stepTokens: 2000,
};

/** What the engine reads from the commands for a prefill and a decode replica, after their first `skip` words. */
export function parsedBy(engine: "sglang" | "vllm", skip: number, names: string[]): unknown[][] {
  const roles = ["prefill", "decode"] as const;
  const commands = roles.map((role) => engineDeployments[engine].command({ ...replica, role }).slice(skip));
  const args = [pathOf("parse_flags.py"), engine, JSON.stringify({ commands, names })];
  const env = { ...process.env, HF_HUB_OFFLINE: "1", VLLM_NO_USAGE_STATS: "1", SGLANG_USE_CPU_ENGINE: "1" };
  const stdout = execFileSync(pathOf(`../../../.peers/${engine}/bin/python`), args, {
    env,
    encoding: "utf8",
    stdio: "pipe",
  });
  return JSON.parse(stdout.trim().split("\n").at(-1) as string);
}
