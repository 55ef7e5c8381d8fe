import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { PAGE } from "../../test/clients.js";
import { get, newStore, pageFor, set } from "../../test/stores.js";

const geometry = { model: "m", layers: 2 };

async function closedStore(options = {}) {
  const { store, path } = await newStore({ geometry, ...options });
  await set(store, "abcd");
  await store.close();
  return path;
}

test.each([
  [{ dtype: "fp8" }, 'dtype "bf16", not "fp8"'],
  [{ pageBytes: 4096 }, `pageBytes ${PAGE}, not 4096`],
  [{ geometry: { model: "m", layers: 3 } }, "geometry.layers 2, not 3"],
  [{ geometry: undefined }, 'geometry.model "m", not none'],
  [{ checksums: false }, "checksums true, not false"],
  [{ sizeBytes: PAGE }, "must be at least"],
])("refuses to open with %o, and loses nothing", async (change, text) => {
  const path = await closedStore();
  await expect(newStore({ path, geometry, ...change })).rejects.toThrow(text);
  const { store } = await newStore({ path, geometry: { layers: 2, model: "m" }, engine: "node" });
  expect(await get(store, "abcd")).toEqual([..."abcd"]);
});

test("grows", async () => {
  const { store } = await newStore({ path: `${await closedStore()}/`, geometry, sizeBytes: 6 * PAGE + 5 });
  await set(store, "ef");
  expect([store.capacity, await get(store, "abcdef")]).toEqual([6, [..."abcdef"]]);
});

test("opens a store of format 1, written byte by byte", async () => {
  const index = Buffer.alloc(64);
  index.write("ca978112ca1bbdcafac231b39a23dc4d", 32, "hex");
  index.writeUInt32LE(crc32(pageFor("a")), 48);
  index.writeDoubleLE(7, 56);
  const manifest = {
    format: "llmkit-store/1",
    pageBytes: PAGE,
    dtype: "bf16",
    geometry: {},
    checksums: true,
  };
  const pages = Buffer.concat([Buffer.alloc(PAGE), pageFor("a")]);
  const path = scratchFolder({ "store.json": `\ufeff${JSON.stringify(manifest)}\r\n`, index, pages });
  const { store } = await newStore({ path, sizeBytes: undefined });
  expect([store.capacity, store.keyCount, await get(store, "ab")]).toEqual([2, 1, ["a", "-"]]);
});

test("a damaged page is a miss that names its offset, and can be set again", async () => {
  const path = await closedStore();
  const pages = readFileSync(join(path, "pages"));
  pages[2 * PAGE + 99] ^= 4;
  writeFileSync(join(path, "pages"), pages);
  const { store } = await newStore({ path, geometry });
  const [{ hit, error }] = await store.batchGet(["c"], [Buffer.alloc(PAGE)]);
  expect([hit, error.code]).toEqual([false, "corrupt-page"]);
  expect(error.message).toContain(`offset ${2 * PAGE}`);
  expect(await get(store, "abcd")).toEqual([..."ab-d"]);
  await set(store, "c");
  expect(await get(store, "abcd")).toEqual([..."abcd"]);
});

test.each([
  ["cut pages", (path) => truncateSync(join(path, "pages"), 2 * PAGE + 1), "ab--"],
  ["no pages", (path) => rmSync(join(path, "pages")), "----"],
  ["a cut index", (path) => truncateSync(join(path, "index"), 3 * 32 + 9), "abc-"],
  ["no index", (path) => rmSync(join(path, "index")), "----"],
  ["noise for an index", (path) => writeFileSync(join(path, "index"), randomBytes(999)), "----"],
])("with %s, what is lost is a miss, even without checksums", async (_, damage, left) => {
  const path = await closedStore({ checksums: false });
  damage(path);
  const { store } = await newStore({ path, geometry });
  expect(await get(store, "abcd")).toEqual([...left]);
  await set(store, "wxyz");
  expect(await get(store, "wxyz")).toEqual([..."wxyz"]);
});

test.each([
  [{ pages: "mine" }, "path-exists"],
  [{ index: "mine" }, "path-exists"],
  [{ "store.json": "{", index: "mine" }, "invalid-store"],
  [{ "store.json": '{"name": "shop"}' }, "invalid-store"],
  [{ "store.json": '{"format": "llmkit-store/9"}' }, "invalid-store"],
])("leaves a folder with %o as it is", async (files, code) => {
  const path = scratchFolder(files);
  await expect(newStore({ path })).rejects.toMatchObject({ code });
  expect(
    Object.fromEntries(readdirSync(path).map((name) => [name, readFileSync(join(path, name), "utf8")])),
  ).toEqual(files);
});

test("has one user at a time", async () => {
  const { store, path } = await newStore();
  await expect(newStore({ path })).rejects.toMatchObject({ code: "store-locked" });
  await store.close();
  expect((await newStore({ path })).store.capacity).toBe(4);
});

test("holds flock on its index and its pages, as every release does", async () => {
  const { store, path } = await newStore();
  const canLock = (name) => spawnSync("flock", ["-n", join(path, name), "true"]).status === 0;
  expect(["index", "pages"].map(canLock)).toEqual([false, false]);
  await store.close();
  expect(["index", "pages"].map(canLock)).toEqual([true, true]);
});

test("does not open where it cannot be locked", async () => {
  const programs = scratchFolder({ flock: "#!/bin/sh\necho 'flock: 3: No locks available' >&2; exit 71\n" });
  chmodSync(join(programs, "flock"), 0o755);
  vi.stubEnv("PATH", programs);
  onTestFinished(() => vi.unstubAllEnvs());
  await expect(newStore()).rejects.toMatchObject({
    code: "lock-failed",
    message: expect.stringContaining("No locks available"),
  });
});

test.each([
  { pageBytes: 0 },
  { dtype: "" },
  { sizeBytes: 1 },
  { sizeBytes: 2 ** 50 },
  { geometry: { x: NaN } },
])("refuses %o before it creates anything", async (options) => {
  const folder = scratchFolder();
  await expect(newStore({ path: join(folder, "s"), ...options })).rejects.toMatchObject({
    code: "invalid-option",
  });
  expect(readdirSync(folder)).toEqual([]);
});
