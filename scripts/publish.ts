// Publishes each version that the registry lacks. It checks everything first, since our packages pin each
// other and half a release cannot be installed.
import { spawnSync } from "node:child_process";
import { findPrebuildProblems } from "./prebuilds.js";
import { members, workspaceRoot } from "./workspace.js";

const unversioned = members().filter(({ manifest }) => manifest.version === "0.0.0");
const problems = [
  ...unversioned.map(({ manifest }) => `${manifest.name} has no version yet; run pnpm changeset version`),
  ...(await findPrebuildProblems(workspaceRoot)).map((problem) => `${problem}; run pnpm prebuilds`),
];

if (problems.length > 0) {
  for (const problem of problems) console.error(`error: ${problem}`);
  console.error("nothing was published");
  process.exitCode = 1;
} else {
  const { status, error } = spawnSync("pnpm", ["changeset", "publish"], {
    cwd: workspaceRoot,
    stdio: "inherit",
  });
  if (error) throw error;
  process.exitCode = status ?? 1;
}
