import { join } from "node:path";
import { test } from "vitest";
import { expectWorkingCommands } from "./commands.js";
import { snapshotInto } from "./repository.js";
import { succeed } from "./run.js";
import { scratchFolder } from "./scratch.js";

test("pnpm installs from the git repository too, even on a machine without a compiler", async () => {
  const repository = scratchFolder();
  await snapshotInto(repository);
  // pnpm builds a git dependency only once the project allows that very commit.
  const commit = (await succeed("git", ["rev-parse", "HEAD"], { cwd: repository })).trim();
  const source = `git+file://${repository}#${commit}`;
  const cwd = scratchFolder({
    "package.json": '{ "private": true }',
    "pnpm-workspace.yaml": `onlyBuiltDependencies:\n  - "llmkit-workspace@${source}"\n`,
  });
  await succeed("pnpm", ["add", source], { cwd, env: { CXX: join(cwd, "no-compiler") } });
  await expectWorkingCommands(cwd, "wasm");
});
