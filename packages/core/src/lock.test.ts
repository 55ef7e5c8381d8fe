import { chmodSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { start } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";
import { tryLock } from "./lock.js";

const built = new URL("../dist/index.js", import.meta.url).href;

test("a folder has one holder for each name, and the release leaves no file", async () => {
  const folder = scratchFolder();
  const first = await tryLock(folder, "a");
  const other = await tryLock(folder, "b");
  expect(await tryLock(folder, "a")).toBeUndefined();
  first();
  other();
  expect(readdirSync(folder)).toEqual([]);

  const second = await tryLock(folder, "a");
  first();
  expect(await tryLock(folder, "a")).toBeUndefined();
  second();
});

test("contenders that race with a release never hold the lock together", async () => {
  const folder = scratchFolder();
  let holders = 0;
  let mostHolders = 0;
  const contend = async () => {
    for (let round = 0; round < 20; round++) {
      const release = await tryLock(folder);
      if (!release) continue;
      holders++;
      mostHolders = Math.max(mostHolders, holders);
      await new Promise((resolve) => setTimeout(resolve, 10));
      holders--;
      release();
    }
  };
  await Promise.all([contend(), contend(), contend(), contend()]);
  expect(mostHolders).toBe(1);
});

test("the lock is on the file, where any process sees it, and kill -9 frees it", async () => {
  const folder = scratchFolder();
  const script = `
    const { tryLock } = await import(${JSON.stringify(built)});
    await tryLock(${JSON.stringify(folder)});
    console.error("held");
    setTimeout(() => {}, 60_000);`;
  const holder = start(process.execPath, ["--input-type=module", "--eval", script]);
  onTestFinished(() => holder.child.kill("SIGKILL"));
  await holder.waitFor(/held/);
  const file = join(folder, ".llmkit-run.lock");
  expect(await tryLock(folder)).toBeUndefined();
  expect((await start("flock", ["-n", file, "true"]).finished).exitCode).toBe(1);

  holder.child.kill("SIGKILL");
  await holder.finished;
  expect(statSync(file).mode & 0o777).toBe(0o666);
  const release = await tryLock(folder);
  release();
  expect(readdirSync(folder)).toEqual([]);
});

test("a release does not remove the lock of a later holder", async () => {
  const folder = scratchFolder();
  const first = await tryLock(folder);
  rmSync(join(folder, ".llmkit-run.lock"));
  const second = await tryLock(folder);
  first();
  expect(await tryLock(folder)).toBeUndefined();
  second();
});

test.each([
  ["echo 'flock: 3: No locks available' >&2; exit 71", "No locks available"],
  ["echo 'flock: Function not implemented' >&2; exit 1", "Function not implemented"],
  ["kill -9 $$", "flock ended with SIGKILL"],
])("a failure to lock is an error: %s", async (script, reason) => {
  const folder = scratchFolder({ flock: `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, "flock"), 0o755);
  vi.stubEnv("PATH", folder);
  onTestFinished(() => vi.unstubAllEnvs());
  await expect(tryLock(folder)).rejects.toMatchObject({
    code: "lock-failed",
    message: expect.stringContaining(reason),
  });
});

test("a folder that cannot hold the lock is an error", async () => {
  await expect(tryLock(join(scratchFolder(), "none"))).rejects.toMatchObject({ code: "lock-failed" });
});
