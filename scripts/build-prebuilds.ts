// Builds the addons that a release ships, for every target, with the compilers of `pnpm peers --only compilers`.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { addonPackages, findPrebuildProblems, targets } from "./prebuilds.js";
import { workspaceRoot } from "./workspace.js";

const PATH = `${join(workspaceRoot, ".peers/compilers/bin")}:${process.env.PATH}`;

for (const { name, folder } of addonPackages()) {
  rmSync(join(folder, "prebuilds"), { recursive: true, force: true });
  for (const { arch, triple } of targets) {
    console.error(`building ${name} for linux-${arch}`);
    // A package's build script picks its sources and its output by `process.arch`.
    const asTarget = `data:text/javascript,Object.defineProperty(process, "arch", { value: "${arch}" })`;
    execFileSync(process.execPath, ["--import", asTarget, join(folder, "native/build.js")], {
      env: { ...process.env, PATH, CXX: `${triple}-g++` },
      stdio: "inherit",
    });
  }
}

for (const problem of await findPrebuildProblems(workspaceRoot)) {
  console.error(`error: ${problem}`);
  process.exitCode = 1;
}
