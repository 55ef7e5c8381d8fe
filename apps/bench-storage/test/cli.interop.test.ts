// The command from end to end. src/cli.test.ts has the quick core.
import { cpSync, openSync, readdirSync, readFileSync, symlinkSync, writeSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { loadResult } from "@llmkit/results";
import { expect, test } from "vitest";
import { built } from "../../../packages/storage/test/fake-3fs.js";
import { start, succeed } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";
import { bin, ending, endless, launch, quick, run } from "./command.js";

test("a sweep ends with a table and a verdict on the depth", async () => {
  const args = "--workload sustained --page-size 4k,64k --entries 1,4 --file-size 4M --duration 20ms".split(
    " ",
  );
  const { stdout } = await run(scratchFolder(), ...args);
  expect(stdout.match(/^sustained page=.* measured /gm)).toHaveLength(4);
  expect(stdout.match(/^sustained, (read|write)s of (4|64) KiB: .*depth [14] /gm)).toHaveLength(4);
});

test("a model gives the page size, tokens a second and the time of a prompt", async () => {
  const config = { model_type: "llama", hidden_size: 512, num_hidden_layers: 2, num_attention_heads: 4 };
  const folder = scratchFolder({ "m/config.json": JSON.stringify(config) });
  const args =
    "--model m --tokens-per-page 16 --prompt-tokens 1000 --iterations 3 --file-size 4M --output r".split(" ");
  const { stdout } = await run(folder, ...args);
  const { params, metrics } = (await loadResult(join(folder, "r"))).cases[0];
  expect(params.pageBytes).toBe(16 * 2 * 2 * 512 * 2);
  const tokensPerS = (metrics.read_gib_per_s.value * 2 ** 30) / 4096;
  expect(metrics.restored_tokens_per_s.value / tokensPerS).toBeCloseTo(1, 9);
  expect(metrics.estimated_prompt_load_ms.value).toBeCloseTo((1000 * 1008) / tokensPerS, 6);
  expect(stdout).toMatch(
    /Restored: \d+ tokens\/s at most, .*\nLoading a prompt of 1000 tokens \(63 pages\): .* ms \(estimated/,
  );
});

test.each([
  ["--path mine", /exists.*\(--overwrite\)/],
  ["--path none/x", /no such file or folder/],
  ["--path none/", /no such file or folder/],
  ["--path /dev/null --overwrite", /not a file, a folder or a block device/],
  ["--path mine --overwrite --workload store", /--path must be a folder/],
  ["--path x --output x", /--output must not be the same/],
  ["--page-size 0", /--page-size must be/],
  ["--page-size 16 MiB", /unknown argument/],
  ["--file-size 1.5", /--file-size must be a size/],
  ["--file-size 900T", /needs 900 TiB.*\(--file-size\)/],
  ["--page-size 1G --entries 4096 --iterations 1 --file-size 4T", /needs 4 TiB/],
  ["--duration 5", /--duration applies only/],
  ["--model mine", /JSON.*\(--model\)/],
  [
    "--engine usrbio --usrbio-library none.so --file-size 1M --page-size 4K",
    /LD_LIBRARY_PATH.*\(--usrbio-library\)/,
  ],
])("%s exits 2, and changes nothing", async (args, message) => {
  const folder = scratchFolder({ mine: "precious" });
  const result = await run(folder, ...args.split(" "));
  expect(ending(result)).toMatch(/^2 error: /);
  expect(ending(result)).toMatch(message);
  expect([result.stdout, readdirSync(folder), readFileSync(join(folder, "mine"), "utf8")]).toEqual([
    "",
    ["mine"],
    "precious",
  ]);
});

test("a page changed from outside is named by its offset, and exits 1", async () => {
  const folder = scratchFolder();
  const { finished, waitFor } = launch(
    folder,
    ...endless,
    "--path=f",
    "--read-percent=100",
    "--duration=5",
    "--no-direct",
  );
  await waitFor(/reading and writing/);
  writeSync(openSync(join(folder, "f"), "r+"), Buffer.alloc(65_536), 0, 65_536, 3 * 65_536);
  expect(ending(await finished)).toMatch(/^1 error: 1 corrupt page in .* at offset 196608 is (zeroed|torn)/);
  expect(readdirSync(folder)).toEqual([]);
});

test("each trial's buffers are freed before the next has its own", async () => {
  const large =
    "--page-size=16M --entries=16 --file-size=512M --workload=rounds,mixed --iterations=1 --repeat=2";
  const { child, finished, waitFor } = launch(scratchFolder(), ...endless, ...large.split(" "));
  await waitFor(/reading and writing/);
  const status = readFileSync(
    `/proc/${Number(await succeed("pgrep", ["-P", String(child.pid)]))}/status`,
    "utf8",
  );
  child.kill("SIGINT");
  await finished;
  expect(/VmHWM:\s+(\d+)/.exec(status)[1] / 1024).toBeLessThan(256 + 150);
});

test.each(["command", "measuring process"])(
  "the scratch file goes after kill -9 of the %s",
  async (victim) => {
    const folder = scratchFolder();
    const { child, finished, waitFor } = launch(folder, ...endless);
    await waitFor(/reading and writing/);
    const measuring = Number(await succeed("pgrep", ["-P", String(child.pid)]));
    process.kill(victim === "command" ? child.pid : measuring, "SIGKILL");
    expect(ending(await finished)).toMatch(victim === "command" ? /^null/ : /^1 error: .*ended with SIGKILL/);
    await expect.poll(() => readdirSync(folder), { timeout: 60_000 }).toEqual([]);
  },
);

test("where io_uring is refused, auto says why and io_uring is an error", async (context) => {
  // Not the temporary folder, which may be in memory, where auto never tries io_uring.
  const cwd = fileURLToPath(new URL("../node_modules", import.meta.url));
  const sandboxed = async (...args) =>
    start(await built("refuse_io_uring.cc"), [process.execPath, bin, ...quick, ...args], { cwd }).finished;
  expect(ending(await sandboxed("--engine", "io_uring"))).toMatch(/^2 error: the io_uring engine cannot run/);
  const { stdout: plan } = await sandboxed("--dry-run", "--json");
  context.skip(!/"(ext4|xfs)"/.test(plan), "auto does not try io_uring on the checkout's file system");
  const { stdout, stderr } = await sandboxed();
  expect(stdout).toContain("Engine threads");
  expect(stderr).toMatch(/warning: using the threads engine, because .*EPERM; a container's seccomp/);
});

test("without the addon it runs on node, verifies, and says how to build one", async () => {
  const folder = scratchFolder();
  const storage = fileURLToPath(new URL("../../../packages/storage", import.meta.url));
  for (const name of ["dist", "package.json"])
    cpSync(join(storage, name), join(folder, name), { recursive: true });
  symlinkSync(join(storage, "node_modules"), join(folder, "node_modules"));
  const { runStorageBenchmark } = await import(join(folder, "dist/index.js"));
  const options = {
    path: folder,
    pageBytes: 2 ** 18,
    sizeBytes: 2 ** 23,
    entries: 8,
    iterations: 3,
    durationMs: 50,
  };
  const { cases, warnings, error } = await runStorageBenchmark({ ...options, workload: ["rounds", "store"] });
  expect([
    error,
    ...cases.map(({ settings, metrics }) => [settings.engine, metrics.verified_percent.value]),
  ]).toEqual([undefined, ["node", 100], ["node", 100]]);
  expect(warnings[0].message).toMatch(/using the node engine, because .*native\/build\.js/);
});
