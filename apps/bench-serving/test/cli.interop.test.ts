import { join } from "node:path";
import { loadResult, parseResult } from "@llmkit/results";
import { startSimulator } from "@llmkit/simulator";
import { expect, onTestFinished, test, vi } from "vitest";
import { gateway, oneToken } from "../../../packages/load/test/harness.js";
import { scratchFolder } from "../../../test/scratch.js";
import { launch, linesOf, run } from "./command.js";

async function serve(options) {
  const server = await startSimulator({ ttftMs: 1, tpotMs: 1, ...options });
  onTestFinished(() => server.close());
  return server;
}

test("SGLang's command line gives its table, and appends its JSONL", async () => {
  const cwd = scratchFolder();
  const { port } = await serve({ apiKey: "from-the-environment" });
  const workload =
    "--dataset-name generated-shared-prefix --gsp-num-groups 2 --gsp-prompts-per-group 3 --gsp-system-prompt-len 64 --gsp-question-len 8 --gsp-output-len 3";
  const flags = `--backend sglang --host 0.0.0.0 --port ${port} ${workload} --request-rate inf --max-concurrency 1 --header A=b C=d --flush-cache --cache-report --tag mine --sglang-table --output-file o.jsonl --output-details`;
  const options = { cwd, env: { OPENAI_API_KEY: "from-the-environment" } };
  expect((await run(flags, options)).stdout).toMatch(/\nSuccessful requests: {21}6 {9}\n/);
  await run(`${flags} --repeat 2`, options);
  const row = {
    tag: "mine",
    backend: "sglang",
    completed: 6,
    total_input_tokens: 432,
    output_lens: Array(6).fill(3),
  };
  expect(linesOf(cwd, "o.jsonl")).toMatchObject([row, row, row]);
});

test("failed requests exit 1, with the result printed and saved", async () => {
  const cwd = scratchFolder();
  const { url } = await serve({
    faults: [{ kind: "http-error", status: 500, message: "engine died", skip: 1, every: 2 }],
  });
  const { exitCode, stdout, stderr } = await run(`--base-url ${url} --json --output r.json`, { cwd });
  expect([exitCode, stderr]).toEqual([
    1,
    expect.stringContaining("3 of 6 requests failed (http-5xx): HTTP 500: engine died"),
  ]);
  expect(await loadResult(join(cwd, "r.json"))).toEqual(parseResult(JSON.parse(stdout)));
});

test("a wrong key names its flag", async () => {
  const { url } = await serve({ apiKey: "right-key" });
  const { exitCode, stderr } = await run(`--base-url ${url} --api-key wrong-key`);
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/\nerror: .*HTTP 401.*\(--api-key\)\n$/)]);
});

test("Ctrl-C exits 130 and keeps what was measured", async () => {
  const cwd = scratchFolder();
  const server = await serve();
  const client = launch(`--base-url ${server.url} --num-prompts 100000 --max-concurrency 2 --output r.json`, {
    cwd,
  });
  await vi.waitUntil(() => server.stats().requests > 10, 60_000);
  client.child.kill("SIGINT");
  expect((await client.finished).exitCode).toBe(130);
  expect((await loadResult(join(cwd, "r.json"))).cases[0].metrics.completed.value).toBeGreaterThan(5);
});

test("--dry-run gives the time that a rate takes", async () => {
  expect((await run("--dry-run --num-prompts 600 --request-rate 2,10")).stdout).toMatch(
    /rate=2 +600 +1 +300\nrate=10 +600 +1 +60\n/,
  );
});

test.each([
  ["--request-rate 0", "--request-rate must be a number from 0.001"],
  ["--extra-request-body {top_p:1}", "--extra-request-body must be a JSON object"],
  ["--random-range-ratio 2", "--random-range-ratio must be"],
  ["--dataset-path bad.jsonl", "line 2"],
  ["--base-url 127.0.0.1:1", "--simulate starts its own server"],
  ["--records absent/r.jsonl", "(--records)"],
])("%s is a one-line usage error", async (flags, message) => {
  const cwd = scratchFolder({ "bad.jsonl": '{"prompt":"a"}\n{"prompt":\n' });
  const { exitCode, stderr } = await run(`--simulate ${flags}`, { cwd });
  expect([exitCode, stderr.split("\n").length, stderr]).toEqual([2, 2, expect.stringContaining(message)]);
});

test("an inherited key goes only to a server that asks for one", async () => {
  const server = await gateway(() => ({ text: oneToken }));
  const { exitCode } = await run(`--base-url ${server.url}`, {
    env: { OPENAI_API_KEY: "for-another-server" },
  });
  expect(exitCode).toBe(0);
  expect(server.requests.filter(({ authorization }) => authorization)).toEqual([]);
});
