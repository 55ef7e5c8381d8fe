import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, it, onTestFinished } from "vitest";
import { bin, run } from "../test/bin.js";
import { COMPLETIONS, postJson, readLog, scratchFile } from "../test/client.js";
import { parseFlags } from "./command/flags.js";

it("reads flags as options", () => {
  const flags = "--gpu-memory-bytes 1.5GiB --weights-bytes 1GB --kv-bytes-per-token 16k --no-prefix-cache";
  expect(parseFlags(flags.split(" ")).options).toEqual({
    port: 30_000,
    prefixCache: false,
    gpuMemoryBytes: 1.5 * 2 ** 30,
    weightsBytes: 1e9,
    kvBytesPerToken: 16_384,
  });
});

it.each([
  ["SIGINT", 130],
  ["SIGTERM", 0],
] as const)("serves once ready, and keeps its log on %s", async (signal, exitCode) => {
  const logFile = scratchFile("log.jsonl");
  const child = spawn(process.execPath, [
    bin,
    "--port=0",
    "--log-file",
    logFile,
    "--faults",
    '[{"kind":"early-stop"}]',
  ]);
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = String(await once(child.stdout, "data"));
  expect(output).toContain("The server is fired up and ready to roll!\n");
  await postJson({ url: String(output.match(/http\S+/)) }, COMPLETIONS, { prompt: "a" });
  child.kill(signal);
  expect(await once(child, "exit")).toEqual([exitCode, null]);
  expect(readLog(logFile)).toMatchObject([{ outputTokens: 1, fault: "early-stop" }]);
});

it("prints its help and version", () => {
  expect(run("--help").stdout).toMatch(/--port <n> .*\[default: 30000\]/);
  expect(run("--version").stdout).toMatch(/^\d+\.\d+\.\d+/);
});
