import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createContext, runInContext } from "node:vm";
import { checkPackage, createPackageFromTarballData } from "@arethetypeswrong/core";
import { filterProblems } from "@arethetypeswrong/core/problems";
import { publint } from "publint";
import { describe, expect, inject, test } from "vitest";
import { members, tarballName, workspaceRoot } from "../scripts/workspace.js";
import { expectWorkingCommands, smallExpert } from "./commands.js";
import { start, succeed } from "./run.js";
import { scratchFolder } from "./scratch.js";

const project = inject("installed");
const tarballOf = (member) => join(inject("tarballs"), tarballName(member));
const inProject = (command, ...args) => succeed(command, args, { cwd: project });

test("under npm the commands run on the packed addons, with no install script", async () => {
  await expectWorkingCommands(project, "native");
});

test("so they do under pnpm, which lets a package load only what it declares", async () => {
  const cwd = scratchFolder({
    "package.json": '{ "private": true }',
    "pnpm-workspace.yaml": `hoist: false${readFileSync(join(inject("tarballs"), "overrides.yaml"), "utf8")}`,
  });
  const apps = members().filter(({ name }) => name === "llmkit" || name === "bench-expert");
  await succeed("pnpm", ["add", ...apps.map(tarballOf)], { cwd });
  await expectWorkingCommands(cwd, "native");
});

test("without the addon it falls back and says how to build one, and that works", async () => {
  const copy = scratchFolder();
  cpSync(join(project, "node_modules"), join(copy, "node_modules"), {
    recursive: true,
    verbatimSymlinks: true,
  });
  rmSync(join(copy, "node_modules/@llmkit/expert-compute/prebuilds"), { recursive: true });
  const run = (...args) =>
    start("node_modules/.bin/bench-expert", [...smallExpert, ...args], { cwd: copy }).finished;

  const { cases, warnings } = JSON.parse((await run()).stdout);
  expect([cases[0].settings.backend, cases[0].metrics.verified_requests.value]).toEqual(["wasm", 100]);
  expect((await run("--backend", "native")).exitCode).toBe(2);
  await succeed("node", [/run: node "(.*)"/.exec(warnings[0].message)[1]]);
  expect((await run("--backend", "native")).exitCode).toBe(0);
});

test.each([
  ["module", 'import { percentile } from "@llmkit/stats";'],
  ["commonjs", 'const { percentile } = require("@llmkit/stats");'],
])("stats loads as %s", async (type, load) => {
  // The flag stops Node from covering for a missing CommonJS build.
  const flags = ["--no-experimental-require-module", `--input-type=${type}`, "--eval"];
  expect(
    await inProject("node", ...flags, `${load} process.stdout.write("" + percentile([4, 1, 3, 2], 25))`),
  ).toBe("1.75");
});

test("stats runs with none of Node's globals, as in a browser", () => {
  const context = createContext({ module: {} });
  runInContext(readFileSync(join(project, "node_modules/@llmkit/stats/dist/index.cjs"), "utf8"), context);
  expect(runInContext("new module.exports.Histogram().record(3).percentile(50)", context)).toBe(3);
});

describe.each(members())("$name", (member) => {
  const { name } = member.manifest;
  const packed = (file) => readFileSync(join(project, "node_modules", name, file), "utf8");

  test("loads, pins its siblings and carries the licence", async () => {
    const count = `import("${name}").then((m) => console.log("" + Object.keys(m).length))`;
    expect(Number(await inProject("node", "--eval", count))).toBeGreaterThan(0);
    for (const [used, version] of Object.entries(JSON.parse(packed("package.json")).dependencies ?? {})) {
      if (used.startsWith("@llmkit/")) expect(version).toMatch(/^\d+\.\d+\.\d+$/);
    }
    expect(packed("LICENSE")).toBe(readFileSync(join(workspaceRoot, "LICENSE"), "utf8"));
  });

  test("passes publint and attw", async () => {
    const tarball = new Uint8Array(readFileSync(tarballOf(member)));
    const { messages } = await publint({ pack: { tarball: tarball.buffer }, level: "warning" });
    expect(messages).toEqual([]);

    const analysis = await checkPackage(createPackageFromTarballData(tarball));
    expect(analysis.types).toEqual({ kind: "included" });
    // attw's profiles: strict for stats, and esm-only for the rest.
    const problems =
      member.name === "stats"
        ? analysis.problems
        : ["node16-esm", "bundler"].flatMap((resolutionKind) => filterProblems(analysis, { resolutionKind }));
    expect(problems).toEqual([]);
  });
});
