// Packs every built package into a folder, by default tarballs/. Usage: pack-all.ts [FOLDER]
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { findStalePrebuilds } from "./prebuilds.js";
import { members, tarballName, workspaceRoot } from "./workspace.js";

const stale = await findStalePrebuilds(workspaceRoot);
for (const problem of stale) console.error(`error: ${problem}; delete it, or run pnpm prebuilds`);
if (stale.length > 0) process.exit(1);

const folder = process.argv[2]
  ? resolve(process.env.INIT_CWD ?? ".", process.argv[2])
  : join(workspaceRoot, "tarballs");
mkdirSync(folder, { recursive: true });

// Users install `*.tgz`, which must not match two versions of a package.
const names = members().map(({ name }) => name);
const ownTarball = new RegExp(`^llmkit-(${names.join("|")})-\\d.*\\.tgz$`);
for (const file of readdirSync(folder)) {
  if (ownTarball.test(file)) rmSync(join(folder, file));
}

execFileSync("pnpm", ["--filter", "@llmkit/*", "pack", "--pack-destination", folder], {
  cwd: workspaceRoot,
  stdio: ["ignore", "ignore", "inherit"],
});

// pnpm looks for a tarball's dependencies on the registry, even when their tarballs are added with it.
const overrides = members().map(
  (member) => `  "${member.manifest.name}": ${JSON.stringify(`file:${join(folder, tarballName(member))}`)}\n`,
);
writeFileSync(join(folder, "overrides.yaml"), `\noverrides:\n${overrides.join("")}`);
console.log(`packed ${overrides.length} packages into ${folder}`);
