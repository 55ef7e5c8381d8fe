import { join } from "node:path";
import { loadResult } from "@llmkit/results";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { run } from "../test/launch.js";

test("both summaries show the figures of the saved result", async () => {
  const cwd = scratchFolder();
  const { exitCode, stdout } = await run("--output r.json", { cwd });
  const { metrics } = (await loadResult(join(cwd, "r.json"))).cases[0];
  const [client, server] = stdout.split("Client Benchmark Results:")[1].split("Server Metrics:");
  const figure = (text, label) => Number(new RegExp(`^${label}: ([\\d.]+)`, "m").exec(text)[1]);
  expect(exitCode).toBe(0);
  for (const text of [client, server]) expect(text).toContain("Total requests: 100\nTotal tokens: 3200\n");
  for (const [text, label, name] of [
    [client, "Average request time", "latency_mean_ms"],
    [client, "P50 latency", "latency_p50_ms"],
    [client, "P90 latency", "latency_p90_ms"],
    [client, "P99 latency", "latency_p99_ms"],
    [client, "Throughput", "tokens_per_s"],
    [server, "Average request time", "server_request_mean_ms"],
    [server, "Throughput", "server_tokens_per_s"],
  ]) {
    expect(figure(text, label)).toBeCloseTo(metrics[name].value, 1);
  }
});

test("a sweep ends in a table, and --dry-run only plans", async () => {
  expect((await run("--batch-size 1,2 --num-requests 3")).stdout).toMatch(
    /\nbatch=1 +measured .*\nbatch=2 +measured .* 0\n$/,
  );
  const planned = await run("--batch-size 1,2 --dry-run");
  expect([planned.exitCode, planned.stderr]).toEqual([0, ""]);
  expect(planned.stdout).toMatch(/batch=2 +a 32 x 48 fp32 expert +105 +256 B/);
});

test("a flag that the mode ignores is named, and so is a bad value", async () => {
  const { exitCode, stderr } = await run("--mode server --timeout 5 --drain-timeout 1 --max-queue 0");
  expect(exitCode).toBe(2);
  expect(stderr).toContain("warning: --mode server ignores --timeout\n");
  expect(stderr).toContain("error: --max-queue must be a whole number from 1 to 1000000, got 0\n");
});
