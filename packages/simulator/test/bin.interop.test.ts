import { expect, it } from "vitest";
import { run } from "./bin.js";

it.each([
  [
    "--gpu-memory-bytes=24GiB",
    1,
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 128.00 GiB.",
  ],
  ["--ttft=1", 2, "Unknown option '--ttft'"],
  ["--ttft-ms=soon", 2, '--ttft-ms must be a number, got "soon"'],
  ["--max-running=4", 2, "--max-running applies to batching timing"],
  ["--faults=stall", 2, "--faults must be JSON"],
  ["--tls-key=missing.pem", 2, "--tls-key must be a readable file: ENOENT"],
  ["stray", 2, "every value needs a flag"],
])("fails in one line on %s", (flag, exitCode, message) => {
  const { status, stdout, stderr } = run(flag);
  expect([status, stdout]).toEqual([exitCode, ""]);
  expect(stderr.trimEnd().split("\n")).toEqual([expect.stringContaining(message)]);
});
