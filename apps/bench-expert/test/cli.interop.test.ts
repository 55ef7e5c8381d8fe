import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { loadResult, parseResult } from "@llmkit/results";
import { expect, test, vi } from "vitest";
import { selfSignedFiles } from "../../../test/certificate.js";
import { scratchFolder } from "../../../test/scratch.js";
import { launch, run } from "./launch.js";

async function launchServer(flags = "", options = {}) {
  const server = launch(`--mode server ${flags}`, options);
  return { ...server, port: (await server.waitFor(/started on port (\d+)/))[1] };
}

test("--json prints the document alone, with each flag in its place", async () => {
  const flags =
    "-- --json --batch-size=1,3 --dtype bf16 --num-threads 2 --num-requests 6 --repeat 2 --seed 0 --warmup 2";
  const { stdout } = await run(`${flags} --backend wasm --compute-threads 1 --no-merge`);
  const { cases } = parseResult(JSON.parse(stdout));
  expect(cases.map(({ params }) => params.batchSize)).toEqual([1, 3]);
  expect(cases[1]).toMatchObject({
    params: { hiddenSize: 32, intermediateSize: 48, dtype: "bf16", numThreads: 2, numRequests: 6 },
    settings: { backend: "wasm", computeThreads: 1, merge: false, seed: 0, weightsSeed: 0, warmup: 2 },
    metrics: { completed: { value: 12, runs: [6, 6] } },
  });
});

test("under `pnpm start` a relative path means the folder it was typed in", async () => {
  const cwd = scratchFolder();
  const typedIn = scratchFolder();
  const env = { INIT_CWD: typedIn, npm_lifecycle_event: "start", npm_package_name: "@llmkit/bench-expert" };
  await run("--num-requests 1 --output a.json", { cwd, env });
  await run("--num-requests 1 --output b.json", { cwd, env: { ...env, npm_package_name: "their-project" } });
  expect([existsSync(join(typedIn, "a.json")), existsSync(join(cwd, "b.json"))]).toEqual([true, true]);
});

test.each([
  ["--batch-sise 3", "unknown argument --batch-sise"],
  ["--batch-size 1,x", "--batch-size must be a whole number"],
  ["--num-requests 0", "--num-requests must be a whole number from 1"],
  ["--merge=on", "--merge takes no value"],
  ["--warmup 0", "--warmup must be a whole number from 1"],
  ["--kernel avx512-bf16 --dtype bf16,fp32", "cannot run fp32"],
  ["--num-threads", "--num-threads needs a value"],
  ["--mode proxy", "--mode must be one of server, client, both"],
  ["--mode server --dtype fp32,bf16", "--dtype takes one value"],
  ["--backend wasm --device cuda:0", "(--device)"],
  ["--batch-size 900000", "holds at most 819184 tokens (--batch-size)"],
  ["--hidden-size 500000 --intermediate-size 16000000", "of memory"],
  ["--layers 3-1", "--layers must be numbers or ranges"],
  ["--num-experts 4 --experts 2-5", "--experts must be among the experts 0-3, got 4-5"],
  ["--weights absent", "no such folder or file"],
  ["--output absent/r.json", "its folder does not exist (--output)"],
])("%s is a one-line usage error", async (flags, message) => {
  const { exitCode, stdout, stderr } = await run(flags, { cwd: scratchFolder() });
  expect([exitCode, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(/^error: [^\n]*\n$/);
  expect(stderr).toContain(message);
});

test("a server shows live totals, holds its port, and reports when stopped", async () => {
  const server = await launchServer("--json");
  const client = await run(`--mode client --port ${server.port} --num-requests 10 --batch-size 3`);
  expect([client.exitCode, client.stdout.includes("Server Metrics")]).toEqual([0, false]);
  await server.waitFor(/Requests: 10, Tokens: 30, Tokens\/sec: [1-9]/);

  const busy = await run(`--port ${server.port}`);
  expect([busy.exitCode, busy.stderr]).toEqual([
    1,
    expect.stringContaining(`port ${server.port} is already in use`),
  ]);
  const mismatched = await run(`--mode client --port ${server.port} --hidden-size 8 --num-requests 2`);
  expect([mismatched.exitCode, mismatched.stderr]).toEqual([
    2,
    expect.stringContaining("--hidden-size must be the server's, 32"),
  ]);

  server.child.kill("SIGTERM");
  const { exitCode, stdout } = await server.finished;
  const { server_requests, server_failed_requests } = parseResult(JSON.parse(stdout)).cases[0].metrics;
  expect([exitCode, server_requests.value, server_failed_requests.value]).toEqual([0, 10, 0]);
});

test("a killed server leaves the client's figures, and an absent one leaves the file alone", async () => {
  const cwd = scratchFolder();
  const server = await launchServer();
  const flags = `--mode client --port ${server.port} --num-requests 200000 --output r.json`;
  const client = launch(flags, { cwd });
  await server.waitFor(/Requests: [1-9]\d/);
  server.child.kill("SIGKILL");
  expect(await client.finished).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("the server was lost after"),
  });
  const saved = readFileSync(join(cwd, "r.json"), "utf8");
  expect(JSON.parse(saved).cases[0].complete).toBe(false);
  expect(JSON.parse(saved).cases[0].metrics.completed.value).toBeGreaterThan(0);

  expect(await run(flags, { cwd })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("connection refused"),
  });
  expect(readFileSync(join(cwd, "r.json"), "utf8")).toBe(saved);
});

test("Ctrl-C exits 130 and keeps what was measured", async () => {
  const cwd = scratchFolder();
  const server = await launchServer();
  const client = launch(`--mode client --port ${server.port} --num-requests 200000 --output r.json`, { cwd });
  await server.waitFor(/Requests: [1-9]\d/);
  client.child.kill("SIGINT");
  expect(await client.finished).toMatchObject({
    exitCode: 130,
    stdout: expect.stringContaining("measured, incomplete"),
  });
  const { error, cases } = await loadResult(join(cwd, "r.json"));
  expect([error.code, cases[0].metrics.failed_requests.value]).toEqual(["interrupted", 0]);
  expect(cases[0].metrics.completed.value).toBeGreaterThan(0);
});

test("a sweep that is killed outright has saved its finished cases, marked as unfinished", async () => {
  const cwd = scratchFolder();
  const sweep = launch("--batch-size 1,100000 --num-requests 500 --output r.json", { cwd });
  const { cases, error } = await vi.waitFor(() => loadResult(join(cwd, "r.json")), 60_000);
  sweep.child.kill("SIGKILL");
  expect([cases.length, cases[0].complete, error.code]).toEqual([1, true, "unfinished"]);
});

test("a layer over two workers shows their loads and the estimate, and the token stays unsaid", async () => {
  const env = { LLMKIT_EXPERT_API_KEY: "s3cret" };
  const { tlsCert, tlsKey } = selfSignedFiles();
  const common = `--num-experts 4 --num-layers 2 --top-k 2 --instance-id 7 --tls-cert ${tlsCert} --tls-key ${tlsKey}`;
  const servers = await Promise.all(
    ["0-1", "2,3"].map((experts) => launchServer(`${common} --experts ${experts} --json`, { env })),
  );
  const flags = `--workers ${servers.map(({ port }) => `localhost:${port}`)} --instance-id 7 --tls-ca ${tlsCert} --skew 1.5 --num-requests 10`;
  const { exitCode, stdout, stderr } = await run(flags, { env });
  expect(exitCode).toBe(0);
  expect(stdout).toContain("top-2 of 4 experts, skewed routing (1.5), protocol v2, layers 0-1");
  expect(stdout).toMatch(
    /10 match the float64.*\(slowest\).*process: at most \d.*remote workers: at most \d/s,
  );
  expect(await run(flags)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/UNAUTHENTICATED.*\(--api-key\)\n$/),
  });

  for (const { child } of servers) child.kill("SIGTERM");
  const ends = await Promise.all(servers.map(({ finished }) => finished));
  const loads = ends.flatMap((end) => parseResult(JSON.parse(end.stdout)).cases[0].tables.experts);
  expect(loads.reduce((sum, { tokens }) => sum + tokens, 0)).toBe(10 * 32 * 2);
  expect(JSON.stringify([stdout, stderr, ends])).not.toContain("s3cret");
});
