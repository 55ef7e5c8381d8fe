import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createContext, runInContext } from "node:vm";
import { afterAll, beforeAll, expect, test } from "vitest";
import { members, workspaceRoot } from "../scripts/workspace.js";
import { start, succeed } from "./run.js";
import { scratchFolder } from "./scratch.js";

const project = mkdtempSync(join(tmpdir(), "llmkit-install-"));
const small = ["--port", "0", "--hidden-size", "64", "--intermediate-size", "96", "--json"];
const tool = (name) => join(workspaceRoot, "node_modules/.bin", name);
const inProject = (command, ...args) => succeed(command, args, { cwd: project });
const tarballOf = (name) => readdirSync(project).find((file) => new RegExp(`^llmkit-${name}-\\d`).test(file));

beforeAll(async () => {
  await succeed("pnpm", ["pack:all", "--pack-destination", project], { cwd: workspaceRoot });
  writeFileSync(join(project, "package.json"), '{ "private": true }');
  const tarballs = members().map(({ name }) => `./${tarballOf(name)}`);
  await inProject("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", ...tarballs);
});
afterAll(() => rmSync(project, { recursive: true, force: true }));

test("bench-expert runs on the packed addon, with no install script", async () => {
  const { cases } = JSON.parse(await inProject("node_modules/.bin/bench-expert", ...small));
  expect([cases[0].settings.backend, cases[0].metrics.verified_requests.value]).toEqual(["native", 100]);
});

test("bench-storage runs on the packed addon, with no install script", async () => {
  const flags = "--engine threads --page-size 64K --entries 2 --iterations 4 --file-size 1M --json".split(
    " ",
  );
  const { cases } = JSON.parse(await inProject("node_modules/.bin/bench-storage", ...flags));
  expect([cases[0].settings.engine, cases[0].metrics.verified_pages.value]).toEqual(["threads", 8]);
});

test("without the addon it falls back and says how to build one, and that works", async () => {
  const copy = scratchFolder();
  cpSync(join(project, "node_modules"), join(copy, "node_modules"), {
    recursive: true,
    verbatimSymlinks: true,
  });
  rmSync(join(copy, "node_modules/@llmkit/expert/prebuilds"), { recursive: true });
  const run = (...args) =>
    start("node_modules/.bin/bench-expert", [...small, ...args], { cwd: copy }).finished;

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

test.each(members().map(({ name }) => name))(
  "%s loads, pins its siblings and passes the package linters",
  async (name) => {
    const exported = await inProject(
      "node",
      "--eval",
      `import("@llmkit/${name}").then((m) => console.log("" + Object.keys(m).length))`,
    );
    expect(Number(exported)).toBeGreaterThan(0);
    const { dependencies = {} } = JSON.parse(
      readFileSync(join(project, `node_modules/@llmkit/${name}/package.json`), "utf8"),
    );
    for (const [used, version] of Object.entries(dependencies)) {
      if (used.startsWith("@llmkit/")) expect(version).toMatch(/^\d+\.\d+\.\d+$/);
    }
    await inProject(tool("publint"), "--strict", tarballOf(name));
    await inProject(tool("attw"), tarballOf(name), "--profile", name === "stats" ? "strict" : "esm-only");
  },
);

test("each README's examples run and print what it shows", async () => {
  const examples = members().flatMap(({ folder }) => [
    ...readFileSync(join(folder, "README.md"), "utf8").matchAll(/```js\n([^`]*)```\n\n```text\n([^`]*)```/g),
  ]);
  expect(examples.length).toBeGreaterThanOrEqual(4);
  for (const [, code, printed] of examples) {
    expect(
      await succeed("node", ["--input-type=module", "--eval", code], {
        cwd: project,
        env: { FORCE_COLOR: "0" },
      }),
    ).toBe(printed);
  }
});
