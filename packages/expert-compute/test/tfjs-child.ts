import { readFileSync } from "node:fs";

/** Signals the TensorFlow process that this process started. */
export function signalChild(signal) {
  const children = readFileSync(`/proc/self/task/${process.pid}/children`, "utf8").trim().split(" ");
  const tfjs = children.find((pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("tfjs-child"));
  process.kill(Number(tfjs), signal);
}
