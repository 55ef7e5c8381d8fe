// The steps of two releases, in order.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { members } from "../scripts/workspace.js";
import { expectWorkingCommands, runInstalled, smallStorage } from "./commands.js";
import { type Rehearsal, startRehearsal } from "./rehearsal.js";
import { succeed } from "./run.js";
import { scratchFolder } from "./scratch.js";

let rehearsal: Rehearsal;
let first: Record<string, string>;

const versions = () =>
  Object.fromEntries(members(rehearsal.root).map(({ manifest }) => [manifest.name, manifest.version]));
const otherRepo = () => scratchFolder({ "package.json": '{ "private": true }' });

async function publish() {
  const { exitCode, stdout, stderr } = await rehearsal.exec("changeset", "publish");
  expect(exitCode, stdout + stderr).toBe(0);
}

beforeAll(async () => {
  rehearsal = await startRehearsal();
  await rehearsal.version(Object.keys(versions()));
  first = versions();
});
afterAll(() => rehearsal?.stop());

test("the rehearsal sees neither the user's registry nor their token", async () => {
  const theirs = "http://127.0.0.1:1/";
  const home = scratchFolder({
    ".npmrc": `@llmkit:registry=${theirs}\n//127.0.0.1:1/:_authToken=theirs\ntag=theirs\n`,
  });
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv("HOME", home).stubEnv("npm_config_registry", theirs).stubEnv("NODE_AUTH_TOKEN", "theirs");

  const { stdout, stderr } = await rehearsal.exec("sh", "-c", "env; npm config list; pnpm config list");
  expect(stdout, stderr).toContain(`@llmkit:registry = "${rehearsal.registry}"`);
  expect(stdout).not.toMatch(/theirs|127\.0\.0\.1:1\//);
});

test("it refuses a package that names its own registry", async () => {
  const path = join(rehearsal.root, "packages/stats/package.json");
  const original = readFileSync(path, "utf8");
  onTestFinished(() => writeFileSync(path, original));
  const publishConfig = { "@llmkit:registry": rehearsal.registry };
  writeFileSync(path, JSON.stringify({ ...JSON.parse(original), publishConfig }));
  await expect(rehearsal.exec("true")).rejects.toThrow("@llmkit/stats may name a registry");
});

test("the release script publishes nothing while an addon is missing or a changeset waits", async () => {
  const waiting = join(rehearsal.root, ".changeset/late.md");
  writeFileSync(waiting, '---\n"@llmkit/stats": patch\n---\n\nCome late.\n');
  onTestFinished(() => rmSync(waiting));
  rmSync(join(rehearsal.root, "packages/storage/prebuilds/linux-arm64"), { recursive: true, force: true });
  const { exitCode, stderr } = await rehearsal.exec("tsx", "scripts/publish.ts");
  expect(stderr).toContain("packages/storage/prebuilds/linux-arm64/storage.node is missing");
  expect(stderr).toContain(".changeset/late.md is not applied yet");
  expect([exitCode, await rehearsal.published()]).toEqual([1, {}]);
});

test("the first release publishes and tags every package, and nothing else", async () => {
  await publish();
  const all = Object.entries(first);
  expect(await rehearsal.published()).toEqual(
    Object.fromEntries(all.map(([name, version]) => [name, [version]])),
  );
  const tags = await succeed("git", ["tag"], { cwd: rehearsal.root });
  expect(tags.trim().split("\n").sort()).toEqual(all.map((each) => each.join("@")).sort());
});

test("a change to one package releases only it and its dependants", async () => {
  await rehearsal.version(["@llmkit/storage"]);
  await publish();

  const dependants = new Set(["@llmkit/storage"]);
  for (const name of dependants) {
    for (const { manifest } of members()) if (manifest.dependencies?.[name]) dependants.add(manifest.name);
  }
  const again = Object.entries(await rehearsal.published()).filter(([, all]) => all.length > 1);
  expect(new Set(again.map(([name]) => name))).toEqual(dependants);
  expect([...dependants]).toEqual(expect.arrayContaining(["@llmkit/bench-storage", "@llmkit/llmkit"]));
  expect(dependants).not.toContain("@llmkit/stats");
});

test("each published package names the exact versions that were released with it", async () => {
  const now = versions();
  for (const { manifest } of members()) {
    const ours = Object.keys(manifest.dependencies ?? {}).filter((name) => name in now);
    const packument = await (await fetch(rehearsal.registry + manifest.name)).json();
    for (const release of [first, now]) {
      const { dependencies } = packument.versions[release[manifest.name]];
      expect(ours.map((name) => dependencies[name])).toEqual(ours.map((name) => release[name]));
    }
  }
});

test("another repository adds stats at a pinned version, and gets nothing else", async () => {
  const cwd = otherRepo();
  await rehearsal.add(cwd, `@llmkit/stats@${first["@llmkit/stats"]}`);
  const code = 'console.log("" + require("@llmkit/stats").percentile([4, 1, 3, 2], 25))';
  expect(await succeed("node", ["--eval", code], { cwd })).toBe("1.75\n");
  const installed = await succeed("pnpm", ["list", "--depth=Infinity", "--parseable"], { cwd });
  expect(installed.trim().split("\n")).toEqual([
    cwd,
    expect.stringContaining(`stats@${first["@llmkit/stats"]}`),
  ]);
});

test("a pin of the first release still installs the first release", async () => {
  const cwd = otherRepo();
  await rehearsal.add(
    cwd,
    ...["@llmkit/llmkit", "@llmkit/bench-expert"].map((name) => `${name}@${first[name]}`),
  );
  expect(await runInstalled(cwd, "llmkit", "--version")).toBe(`${first["@llmkit/llmkit"]}\n`);
  await expectWorkingCommands(cwd, "native");
  const { environment } = JSON.parse(await runInstalled(cwd, "llmkit", "bench-storage", ...smallStorage));
  expect(versions()["@llmkit/storage"]).not.toBe(first["@llmkit/storage"]);
  expect(environment.packages["@llmkit/storage"]).toBe(first["@llmkit/storage"]);
});
