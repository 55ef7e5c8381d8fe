import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const bin = fileURLToPath(new URL("../dist/bin.js", import.meta.url));
export const run = (...args: string[]) =>
  spawnSync(process.execPath, [bin, "--port=0", ...args], { encoding: "utf8", timeout: 60_000 });
