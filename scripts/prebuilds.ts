// Checks that the addons are fit to release: built from today's sources, for each target, and loadable on an old
// glibc. It reads them with binutils' readelf, which knows every architecture.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { fingerprint } from "../packages/system/src/addon-build.js";
import { type Member, members } from "./workspace.js";

export interface Target {
  /** The architecture, as `process.arch` names it. */
  arch: string;
  /** The prefix of the cross-compiler's name. */
  triple: string;
  /** The architecture, as readelf names it. */
  machine: string;
}

export const targets: readonly Target[] = [
  { arch: "x64", triple: "x86_64-conda-linux-gnu", machine: "X86-64" },
  { arch: "arm64", triple: "aarch64-conda-linux-gnu", machine: "AArch64" },
];

/** Node 20's own builds need glibc 2.28, so the addons load wherever those run. */
const MAX_GLIBC_MINOR = 28;
const GLIBC_LIBRARY = /^(lib(c|m|dl|rt|pthread)\.so\.\d|ld-linux-[\w-]+\.so\.\d)$/;

export function addonPackages(root?: string): Member[] {
  return members(root).filter(({ folder }) => existsSync(join(folder, "native/build.js")));
}

export function prebuildPath({ folder, name }: Member, { arch }: Target): string {
  return join(folder, "prebuilds", `linux-${arch}`, `${name}.node`);
}

/** One line for each reason not to publish the addons under `root`. */
export async function findPrebuildProblems(root: string): Promise<string[]> {
  const problems = await findStalePrebuilds(root);
  for (const member of addonPackages(root)) {
    for (const target of targets) {
      const path = prebuildPath(member, target);
      const found = existsSync(path) ? [...problemsOf(path, target)] : ["is missing"];
      problems.push(...found.map((problem) => `${relative(root, path)} ${problem}`));
    }
  }
  return problems;
}

/** A build renews only this machine's addons, so the others can fall behind their sources. */
export async function findStalePrebuilds(root: string): Promise<string[]> {
  const stale: string[] = [];
  for (const member of addonPackages(root)) {
    const sourcesHash = await fingerprint(join(member.folder, "native"));
    for (const path of targets.map((target) => prebuildPath(member, target)).filter(existsSync)) {
      const stamp = `${path}.sha256`;
      if (existsSync(stamp) && readFileSync(stamp, "utf8") === sourcesHash) continue;
      stale.push(`${relative(root, path)} was built from other sources`);
    }
  }
  return stale;
}

function* problemsOf(path: string, target: Target): Generator<string> {
  const elf = execFileSync("readelf", ["--file-header", "--dynamic", "--version-info", "--wide", path], {
    encoding: "utf8",
    env: { ...process.env, LC_ALL: "C" },
  });
  if (!new RegExp(`Machine:.*${target.machine}`).test(elf)) yield `is not built for ${target.arch}`;
  if (/\((RPATH|RUNPATH)\)/.test(elf)) yield "looks for libraries in a folder of the machine that built it";
  for (const [, library] of elf.matchAll(/\(NEEDED\).*\[(.*)\]/g)) {
    if (!GLIBC_LIBRARY.test(library)) yield `needs ${library}`;
  }
  const minors = [...elf.matchAll(/Name: GLIBC_2\.(\d+)/g)].map(([, each]) => Number(each));
  const minor = Math.max(...minors);
  if (minor > MAX_GLIBC_MINOR) {
    yield `needs glibc 2.${minor}, which is newer than 2.${MAX_GLIBC_MINOR}`;
  }

  // Under old kernel headers, storage's io_uring engine compiles to a stub, without a warning.
  if (path.endsWith("storage.node") && !readFileSync(path).includes("io_uring_enter")) {
    yield "has no io_uring engine";
  }
}
