import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { kubernetesSchemas, python } from "../../../test/peers.js";
import { start, succeed } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";
import { freePort, simulatorUrl } from "./cluster.js";
import { bin, llmkit } from "./llmkit.js";

const MPIRUN = "--allow-run-as-root --oversubscribe --bind-to none --mca oob_tcp_if_include lo".split(" ");
const rank = (flags: string) => [process.execPath, bin, ...flags.split(" "), "--output", "run.json"];

async function merged(cwd: string, ...flags: string[]) {
  const { exitCode, stdout, stderr } = await llmkit(["merge", ".", "--json", ...flags], { cwd });
  const document = JSON.parse(stdout);
  const values = Object.fromEntries(
    Object.entries(document.cases[0]?.metrics ?? {}).map(([name, { value }]) => [name, value]),
  );
  return { exitCode, stderr, document, values };
}

test.each([
  [
    "bench-expert --hidden-size 64 --intermediate-size 64 --num-requests 31",
    { completed: 31, failed_requests: 0 },
  ],
  ["bench-storage --page-size 64K --file-size 12M --iterations 6", { failed_pages: 0 }],
])("mpirun starts %s as three ranks", async (flags, expected) => {
  const cwd = scratchFolder();
  await succeed("mpirun", [...MPIRUN, "-n", "3", ...rank(flags)], { cwd });
  expect(readdirSync(cwd).sort()).toEqual(["run.rank0.json", "run.rank1.json", "run.rank2.json"]);
  const { exitCode, document, values } = await merged(cwd);
  expect([exitCode, values]).toMatchObject([0, expected]);
  expect(values.completed).toBeGreaterThan(0);
  expect(document.merge.ranks).toMatchObject([0, 1, 2].map((rank) => ({ rank, launcher: "mpi" })));
});

test("a slow rank is named, and so is a missing one", async () => {
  const cwd = scratchFolder();
  const [fast, slow] = await Promise.all([5, 1500].map((ttftMs) => simulatorUrl({ ttftMs, tpotMs: 1 })));
  const load =
    "bench-serving --num-prompts 36 --max-concurrency 36 --random-input-len 16 --random-output-len 1";
  const at = (url: string) => rank(`${load} --random-range-ratio 1 --base-url ${url}`);
  await succeed("mpirun", [...MPIRUN, "-n", "2", ...at(fast), ":", "-n", "1", ...at(slow)], { cwd });

  const whole = await merged(cwd, "--fail-on-slow", "--tolerance", "200%");
  expect(whole).toMatchObject({ exitCode: 1, values: { completed: 36, output_tokens: 36 } });
  expect(whole.document.merge.slowRanks).toMatchObject([{ rank: 2, metric: "ttft_p50_ms" }]);
  // A third of the requests were slow. The mean or the median of the ranks' own p90 would be far lower.
  expect(whole.values.ttft_p90_ms).toBeGreaterThan(1499);

  rmSync(join(cwd, "run.rank1.json"));
  const part = await merged(cwd);
  expect(part).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("no result of rank 1") });
  expect([part.values.completed, part.values.output_tokens_per_s]).toEqual([24, undefined]);
});

test("one rank's failure stops the others, and is the merged run's error", async () => {
  const cwd = scratchFolder();
  const up = await simulatorUrl({});
  const down = `http://127.0.0.1:${await freePort()}`;
  const at = (url: string) => rank(`bench-serving --num-prompts 4 --base-url ${url}`);
  const args = [...MPIRUN, "-n", "1", ...at(up), ":", "-n", "1", ...at(down)];
  expect((await start("mpirun", args, { cwd }).finished).exitCode).toBe(1);
  const { exitCode, document } = await merged(cwd);
  expect([exitCode, document.error.message]).toEqual([1, expect.stringMatching(/^rank 1 .*refused/)]);
});

const manifest = readFileSync(
  fileURLToPath(new URL("../../../examples/cluster/serving-job.yaml", import.meta.url)),
  "utf8",
);

test.each([
  [manifest, 0],
  [manifest.replace("completionMode", "completionmode"), 1],
])("Kubernetes' strict schemas accept the Job, and not a mistyped one (%#)", async (text, exitCode) => {
  const cwd = scratchFolder({ "job.yaml": text });
  const args = ["-m", "kubernetes_validate", "--strict", "job.yaml"];
  const checked = await start(python, args, { cwd, env: { PYTHONPATH: kubernetesSchemas } }).finished;
  expect(checked).toMatchObject({ exitCode, stdout: expect.stringContaining("job/llmkit-serving") });
});

test("the Job's own arguments run as its four pods", async () => {
  const cwd = scratchFolder();
  const local = {
    rendezvous: `127.0.0.1:${await freePort()}`,
    "base-url": await simulatorUrl({ ttftMs: 1, tpotMs: 0 }),
    output: "run.json",
    "num-prompts": 8,
    "max-concurrency": 4,
  };
  const args = [...manifest.matchAll(/^ +- --([\w-]+)=(.*)/gm)].map(
    ([, name, value]) => `--${name}=${local[name] ?? value}`,
  );
  const pods = [0, 1, 2, 3].map((index) =>
    llmkit(["bench-serving", ...args, "--random-output-len=4"], {
      cwd,
      env: { JOB_COMPLETION_INDEX: String(index), NODE_NAME: `node-${index}` },
    }),
  );
  expect((await Promise.all(pods)).map(({ exitCode }) => exitCode)).toEqual([0, 0, 0, 0]);
  const { document, values } = await merged(cwd);
  expect(values.completed).toBe(24);
  expect(document.merge.ranks[3]).toMatchObject({ launcher: "kubernetes", host: "node-3" });
});
