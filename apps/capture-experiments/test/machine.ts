import { chmodSync, lstatSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { fakeEngine } from "../../../packages/capture/test/harness.js";
import { start } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";

const bin = fileURLToPath(new URL("../dist/bin.js", import.meta.url));

/** A folder to work in, which is also all of PATH: it holds Node and the programs asked for. */
export function machine({ files = {}, sglang = false, gpuMib = 0, env = {} } = {}) {
  const smi = `#!/bin/sh
case $1 in *driver*) echo "0, 580.1, ${gpuMib}, NVIDIA L4";; *compute_cap) echo "0, 8.9";; *free) echo "0, 2048";; esac`;
  const cwd = scratchFolder({ ...files, ...(gpuMib && { "nvidia-smi": smi }) });
  symlinkSync(process.execPath, join(cwd, "node"));
  if (gpuMib) chmodSync(join(cwd, "nvidia-smi"), 0o755);
  if (sglang) symlinkSync(fakeEngine, join(cwd, "sglang"));
  const launch = (flags) => {
    const running = start("node", [bin, ...flags.split(" ")], { cwd, env: { PATH: cwd, ...env } });
    onTestFinished(() => running.child.kill("SIGKILL"));
    return running;
  };
  const read = (name) => readFileSync(join(cwd, name), "utf8");
  /** Every file under a folder, with its text. */
  const contents = (folder) => {
    const names = readdirSync(join(cwd, folder), { recursive: true });
    const files = names.filter((name) => lstatSync(join(cwd, folder, name)).isFile());
    return Object.fromEntries(files.map((name) => [name, read(join(folder, name))]));
  };
  const write = (name, content) => writeFileSync(join(cwd, name), JSON.stringify(content));
  return { cwd, launch, read, contents, write, run: (flags) => launch(flags).finished };
}
