import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { start } from "../../../test/run.js";

export const bin = fileURLToPath(new URL("../dist/bin.js", import.meta.url));

export function launch(flags, options) {
  const running = start(
    process.execPath,
    [bin, ...`--port 0 --hidden-size 32 --intermediate-size 48 ${flags}`.trim().split(" ")],
    options,
  );
  onTestFinished(() => running.child.kill("SIGKILL"));
  return running;
}

export const run = (flags, options) => launch(flags, options).finished;
