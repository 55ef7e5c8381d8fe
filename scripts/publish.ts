// Publishes each version that the registry lacks. It checks everything first, since our packages pin each
// other and half a release cannot be installed.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { findPrebuildProblems } from "./prebuilds.js";
import { members, workspaceRoot } from "./workspace.js";

const unversioned = members().filter(({ manifest }) => manifest.version === "0.0.0");
// Their code would go out under versions and changelogs that do not mention it.
const waiting = readdirSync(join(workspaceRoot, ".changeset")).filter((file) =>
  /(?<!^README)\.md$/.test(file),
);
const problems = [
  ...waiting.map((file) => `.changeset/${file} is not applied yet; run pnpm changeset version`),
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
