// Packs and installs once, for all the test files of a run.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { members, tarballName, workspaceRoot } from "../scripts/workspace.js";
import { succeed } from "./run.js";

declare module "vitest" {
  interface ProvidedContext {
    /** What `pnpm pack:all` wrote. */
    tarballs: string;
    /** A project outside the checkout, where npm has installed them all. */
    installed: string;
  }
}

export default async function setup(project: TestProject): Promise<() => void> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "llmkit-packed-")));
  const remove = (): void => rmSync(folder, { recursive: true, force: true });
  const tarballs = join(folder, "packed here");
  const installed = join(folder, "project");
  try {
    await succeed("node_modules/.bin/tsx", ["scripts/pack-all.ts", tarballs], { cwd: workspaceRoot });
    mkdirSync(installed);
    writeFileSync(join(installed, "package.json"), '{ "private": true }');
    const files = members().map((member) => join(tarballs, tarballName(member)));
    await succeed("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", ...files], {
      cwd: installed,
    });
  } catch (error) {
    remove();
    throw error;
  }
  project.provide("tarballs", tarballs);
  project.provide("installed", installed);
  return remove;
}
