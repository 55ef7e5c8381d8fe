// Runs the built command with a small load.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { start } from "../../../test/run.js";

export const bin = fileURLToPath(new URL("../dist/bin.js", import.meta.url));
export const small = "--num-prompts 6 --random-input-len 30 --random-output-len 4 --random-range-ratio 1";
export const linesOf = (folder, file) =>
  readFileSync(join(folder, file), "utf8").trim().split("\n").map(JSON.parse);

export function launch(flags, options) {
  const running = start(process.execPath, [bin, ...`${small} ${flags}`.split(" ")], options);
  onTestFinished(() => running.child.kill("SIGKILL"));
  return running;
}

export const run = (flags, options) => launch(flags, options).finished;
