import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workspaceRoot } from "../scripts/workspace.js";
import { succeed } from "./run.js";
import { scratchFolder } from "./scratch.js";

test("npm installs working commands from the git repository", async () => {
  // A repository of the working tree, so that uncommitted changes are tested too.
  const repository = scratchFolder();
  const listed = await succeed("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: workspaceRoot,
  });
  for (const file of listed.split("\0").filter((name) => name && existsSync(join(workspaceRoot, name)))) {
    cpSync(join(workspaceRoot, file), join(repository, file));
  }
  const identity = [
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.invalid",
    "-c",
    "commit.gpgsign=false",
  ];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "-m", "Snapshot"]]) {
    await succeed("git", args, { cwd: repository });
  }

  const cwd = scratchFolder({ "package.json": '{ "private": true }' });
  await succeed("npm", ["install", "--no-audit", "--no-fund", `git+file://${repository}`], { cwd });
  const flags = ["--port", "0", "--hidden-size", "64", "--intermediate-size", "96", "--json"];
  for (const backend of ["native", "wasm"]) {
    const { cases } = JSON.parse(
      await succeed("node_modules/.bin/bench-expert", [...flags, "--backend", backend], { cwd }),
    );
    expect(cases[0].metrics.verified_requests.value).toBe(100);
  }
  const serving = ["--simulate", "--num-prompts", "3", "--random-output-len", "4", "--json"];
  const { cases } = JSON.parse(await succeed("node_modules/.bin/bench-serving", serving, { cwd }));
  expect(cases[0].metrics.completed.value).toBe(3);
  const storage = "--engine threads --page-size 64K --entries 2 --iterations 4 --file-size 1M --json".split(
    " ",
  );
  const stored = JSON.parse(await succeed("node_modules/.bin/bench-storage", storage, { cwd }));
  expect(stored.cases[0].metrics.verified_pages.value).toBe(8);
  expect(await succeed("node_modules/.bin/tune-experts", ["--simulate"], { cwd })).toContain(
    "max_gpu_experts: 30,",
  );
  expect(
    await succeed(
      "node_modules/.bin/profile-decode",
      ["--simulate", "--osl", "2", "--interpolation-granularity", "2"],
      { cwd },
    ),
  ).toContain("decode_itl_interpolation.png");
  const capturing = ["--simulate", "--only", "no-radix-cache"];
  expect(await succeed("node_modules/.bin/capture-experiments", capturing, { cwd })).toContain(
    "1 of 1 experiments passed",
  );
});
