import { cpSync } from "node:fs";
import { startSimulator } from "@llmkit/simulator";
import { expect, onTestFinished, test } from "vitest";
import { tinyLoad } from "../../../packages/capture/test/harness.js";
import { machine } from "./machine.js";

const outputs = "--junit j.xml --markdown m.md --output r.json";

/** The names of the texts that show a planted secret, apart from the files that the test itself wrote. */
function leaksIn(texts) {
  const own = ["s.yaml", "fake.json", "starts.txt"];
  return Object.keys(texts).filter((name) => !own.includes(name) && /planted/i.test(texts[name]));
}

test("no secret of a suite reaches a recording, a report or the terminal", async () => {
  const env = { NPM_TOKEN: "planted-inherited" };
  const { run, write, contents } = machine({ sglang: true, env });
  const body = { accessToken: "planted-body" };
  write("s.yaml", {
    engine: "sglang",
    model: "m",
    flags: "--admin-token planted-flag --cache-url redis://:planted/url@cache --api-key planted-key",
    env: { GITHUB_PAT: "planted-pat", AWS_CREDENTIALS: "planted-aws" },
    secrets: ["planted-listed"],
    loads: { load: { ...tinyLoad, "extra-request-body": body } },
    experiments: [{ name: "default", clients: ["server-info", "generate", "answers", "load", "metrics"] }],
  });
  const said = ["flag", "key", "pat", "aws", "listed", "body", "inherited"].map((name) => `planted-${name}`);
  const echo = `${said.join(" ")} planted/url`;
  write("fake.json", {
    log: `ValueError: ${echo}`,
    says: echo,
    version: echo,
    metrics: `a{b="${echo}"} 1\n`,
  });
  const plan = await run("--suite s.yaml --dry-run");
  const recording = await run(`--suite s.yaml ${outputs}`);
  expect(recording.exitCode).toBe(0);
  expect(leaksIn({ ...contents("."), plan: plan.stdout, ...recording })).toEqual([]);

  write("fake.json", { log: `KeyError: ${echo}`, failToStart: true });
  const check = await run(`--suite s.yaml --check ${outputs} -- --other-token planted-extra`);
  expect(check.stdout).toContain("KeyError: *** ***");
  expect(leaksIn({ ...contents("."), ...check })).toEqual([]);
});

test("an inherited key goes to a running server that asks for one, and into no file", async () => {
  const server = await startSimulator({ ttftMs: 0, tpotMs: 0, apiKey: "planted-key" });
  onTestFinished(() => server.close());
  const { run, write, contents } = machine({ env: { OPENAI_API_KEY: "planted-key" } });
  write("s.yaml", {
    "base-url": `${server.url}/v1?sig=planted-query`,
    loads: { load: tinyLoad },
    experiments: [{ name: "default", clients: ["generate", "load"] }],
  });
  const recording = await run(`--suite s.yaml ${outputs}`);
  expect(recording.exitCode, recording.stderr).toBe(0);
  expect(leaksIn({ ...contents("."), ...recording })).toEqual([]);
});

test("an inherited secret that is also a word of the command or the log is no drift", async () => {
  const env = {};
  const { run, write, read } = machine({ sglang: true, env });
  write("s.yaml", {
    engine: "sglang",
    model: "m",
    flags: "--attention-backend flashinfer",
    experiments: [{ name: "default", clients: ["metrics"] }],
  });
  write("fake.json", { log: "ValueError: postgres is down", metrics: "sglang:postgres_up 0\n" });
  await run("--suite s.yaml");

  env.DB_PASSWORD = "flashinfer";
  env.PG_PASSWORD = "postgres";
  const check = await run("--suite s.yaml --check");
  expect(check.exitCode, check.stdout).toBe(0);
  expect(read("new-s/server-default.command.txt")).toContain("--attention-backend flashinfer");
  expect(read("new-s/server-default.log")).toContain("ValueError: *** is down");
});

/** It masked the inherited secret "flashinfer" everywhere, and left three planted secrets in the open. */
function firstRelease() {
  const made = machine({ sglang: true });
  cpSync(new URL("./first-release", import.meta.url), made.cwd, { recursive: true });
  return made;
}

test("a baseline of the first release matches, though other words are masked now", async () => {
  const { run, contents } = firstRelease();
  const check = await run("--suite s.yaml --check");
  expect([check.exitCode, check.stdout]).toEqual([0, expect.stringContaining("7 of 7 files match")]);
  expect(check.stderr).toContain("the baseline shows a secret");
  expect((await run("diff out-s new-s")).exitCode).toBe(0);
  expect((await run("accept")).exitCode).toBe(0);
  expect(leaksIn(contents("out-s"))).toEqual([]);
});

test("a real change from that baseline drifts, and the report shows none of its secrets", async () => {
  const { run, write, read } = firstRelease();
  write("fake.json", { log: "ValueError: flashinfer has no GPU", metrics: "sglang:running 0\n" });
  const check = await run(`--suite s.yaml --check ${outputs} -- --disable-radix-cache`);
  expect(check.stdout.match(/^drift: .*/gm)).toEqual([
    "drift: metrics.txt",
    "drift: server-default.command.txt",
    "drift: server-default.log",
  ]);
  const diff = await run("diff out-s new-s");
  const files = { junit: read("j.xml"), markdown: read("m.md"), result: read("r.json") };
  expect(leaksIn({ ...check, ...files, diff: diff.stdout })).toEqual([]);
});
