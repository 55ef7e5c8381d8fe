import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { loadResult } from "@llmkit/results";
import { expect, onTestFinished, test, vi } from "vitest";
import { fakeEngine, fakeIn } from "../../../packages/tuner/test/fake.js";
import { start } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";

const bin = fileURLToPath(new URL("../dist/bin.js", import.meta.url));
const fakeFlags = `--model . --python ${fakeEngine} --env FAKE=. --gpu-memory 12GiB --cpu-threads 1 --numa-nodes 1`;

function launch(flags, cwd = scratchFolder(), env = {}) {
  const running = start(process.execPath, [bin, ...flags.split(" ")], { cwd, env });
  onTestFinished(() => running.child.kill("SIGKILL"));
  return running;
}
const run = (flags, cwd) => launch(flags, cwd).finished;

test("--simulate shows the whole flow, labelled, and a rerun launches nothing", async () => {
  const cwd = scratchFolder();
  const { exitCode, stdout } = await run("--simulate --output r.json", cwd);
  const { cases, tuning } = await loadResult(join(cwd, "r.json"));
  expect([exitCode, cases[0].source, cases[0].metrics.max_gpu_experts.value]).toEqual([0, "simulated", 30]);
  expect(stdout).toMatch(/^\d +gpu-oom +31 +40000 /m);
  expect(stdout).toContain(
    "max_gpu_experts: 30, simulated: 30 passed and 31 lacked memory\nrecommended_gpu_experts: 27,",
  );
  expect(stdout).toContain(`Serve with:\n${tuning.answer.command}\n`);
  const again = await run("--simulate --json", cwd);
  expect([JSON.parse(again.stdout).tuning.resumed, again.stderr.includes("starting")]).toEqual([
    tuning.trials.length,
    false,
  ]);
});

test("another engine's flag is shown beside the count, with the speeds", async () => {
  const { stdout } = await run("--simulate --engine llama.cpp --speed-points 2 --max-running-requests 1");
  expect(stdout).toContain("max_gpu_experts: 32 (--n-cpu-moe 36), simulated: 36 passed and 35 lacked memory");
  expect(stdout).toMatch(
    /^speed +GPU experts.*\nsimulated +0 +1 +[\d.]+ *\nsimulated +[\d.]+ +1 +[\d.]+ +[+-]\d+%$/m,
  );
});

test("a stop shows its log lines and exits 1, and a doubt exits 3 under --strict", async () => {
  const { folder, script } = fakeIn(scratchFolder());
  script({ always: { lines: ["Not enough host memory available."], ending: "exit" } });
  const { exitCode, stderr } = await run(fakeFlags, folder);
  expect([exitCode, stderr]).toEqual([
    1,
    expect.stringMatching(/\n {2}\| Not enough host.*\nerror: the server ran out of host memory/),
  ]);
  script({ world: { gpuBytes: 2 ** 40 } });
  expect((await run(`${fakeFlags} --max-total-tokens 512 --strict`, folder)).exitCode).toBe(3);
});

test.each(["ktransformers", "vllm"])("%s runs a model's own code only on request", async (engine) => {
  const flags = `--simulate --dry-run --engine ${engine}`;
  const plain = await run(flags);
  const trusting = await run(`${flags} --trust-remote-code`);
  expect(trusting.stdout).toContain(" --trust-remote-code");
  expect(plain.stdout).toBe(trusting.stdout.replace(" --trust-remote-code", ""));
});

test("a launch that needs a model's own code names the flag, and the flag reaches the server", async () => {
  const { folder, script, launches } = fakeIn(scratchFolder());
  const refusal = "Please pass the argument `trust_remote_code=True` to allow custom code to be run.";
  script({ always: { lines: [refusal], ending: "exit" } });
  const { exitCode, stderr } = await run(fakeFlags, folder);
  expect([exitCode, launches().length]).toEqual([1, 1]);
  expect(stderr).toMatch(/^error: the model has code of its own, .* --trust-remote-code; add that flag/m);

  await run(`${fakeFlags} --trust-remote-code`, folder);
  expect(launches().map(({ args }) => args.includes("--trust-remote-code"))).toEqual([false, true]);
});

test("a tuning that measured nothing keeps an earlier result, and no output replaces its trials", async () => {
  const { folder, script } = fakeIn(scratchFolder());
  const result = join(scratchFolder({ "r.json": "earlier" }), "r.json");
  script({ always: { lines: ["Not enough host memory available."], ending: "exit" } });
  expect((await run(`${fakeFlags} --output ${result}`, folder)).exitCode).toBe(1);
  expect(readFileSync(result, "utf8")).toBe("earlier");

  const cwd = scratchFolder();
  cpSync(join(folder, "tuning"), join(cwd, "tuning"), { recursive: true });
  const [name] = readdirSync(join(cwd, "tuning"));
  for (const file of ["trials.json", "trial-1.log"]) {
    const { exitCode, stderr } = await run(`--simulate --output tuning/${name}/${file}`, cwd);
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining("which this command uses")]);
  }
});

test("no secret reaches the trials, the result or the terminal", async () => {
  const { folder, script } = fakeIn(scratchFolder());
  const echo = "planted-pat planted-flag planted/url planted-inherited";
  const refusal = { status: 500, body: echo, lines: [echo] };
  script({ always: { lines: [echo] }, launches: { 1: { routes: { "/v1/completions": refusal } } } });
  const secrets =
    "--env GITHUB_PAT=planted-pat -- --admin-token planted-flag --cache redis://:planted/url@cache";
  const flags = `${fakeFlags} --max-total-tokens 8192 --max-running-requests 1 --speed-points 2 --verbose --output r.json`;
  const env = { NPM_TOKEN: "planted-inherited", DB_PASSWORD: "flashinfer" };
  const { exitCode, stdout, stderr } = await launch(`${flags} ${secrets}`, folder, env).finished;
  expect(exitCode, stderr).toBe(0);
  expect(stdout).toContain("--attention-backend flashinfer");

  const [name] = readdirSync(join(folder, "tuning"));
  const saved = readdirSync(join(folder, "tuning", name)).map((file) => join("tuning", name, file));
  const texts = [...saved, "r.json"].map((file) => readFileSync(join(folder, file), "utf8"));
  expect([stdout, stderr, ...texts].join("\n").match(/.*planted.*/g)).toBeNull();
});

test.each([
  ["SIGINT", 130],
  ["SIGKILL", null],
])("%s leaves no process", async (signal, code) => {
  const { folder, script, survivors, launches } = fakeIn(scratchFolder());
  script({ always: { lines: ["loading"], ending: "hang", stubborn: true } });
  const running = launch(`${fakeFlags} --verbose`, folder);
  await running.waitFor(/\| loading/);
  expect(survivors()).toEqual(launches()[0].pids);
  running.child.kill(signal);
  expect((await running.finished).exitCode).toBe(code);
  await vi.waitFor(() => expect(survivors()).toEqual([]), 20_000);
});
