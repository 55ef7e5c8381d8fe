import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commandNames, expectWorkingCommands, runInstalled, smallExpert } from "./commands.js";
import { snapshotInto } from "./repository.js";
import { succeed } from "./run.js";
import { scratchFolder } from "./scratch.js";

test("npm installs working commands from the git repository", async () => {
  const repository = scratchFolder();
  await snapshotInto(repository);
  const cwd = scratchFolder({ "package.json": '{ "private": true }' });
  const flags = ["--allow-git=root", "--no-audit", "--no-fund"];
  await succeed("npm", ["install", ...flags, `git+file://${repository}`], { cwd });
  expect(readdirSync(join(cwd, "node_modules/.bin")).sort()).toEqual(commandNames().sort());
  await expectWorkingCommands(cwd, "native");

  const run = (command, flags) => runInstalled(cwd, command, ...flags.split(" "));
  const wasm = JSON.parse(await runInstalled(cwd, "bench-expert", ...smallExpert, "--backend", "wasm"));
  expect(wasm.cases[0].metrics.verified_requests.value).toBe(100);
  const served = JSON.parse(
    await run("bench-serving", "--simulate --num-prompts 3 --random-output-len 4 --json"),
  );
  expect(served.cases[0].metrics.completed.value).toBe(3);
  expect(await run("bench-storage", "--dry-run")).not.toBe("");
  expect(await run("tune-experts", "--simulate")).toContain("max_gpu_experts: 30,");
  expect(await run("profile-decode", "--simulate --interpolation-granularity 2")).toContain(
    "decode_itl_interpolation.png",
  );
  expect(await run("capture-experiments", "--simulate --only no-radix-cache")).toContain(
    "1 of 1 experiments passed",
  );
});
