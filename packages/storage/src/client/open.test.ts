import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { newClient, PAGE } from "../../test/clients.js";

test.each([
  [{ pageBytes: 0 }, "pageBytes"],
  [{ pageBytes: 2 ** 31 }, "pageBytes"],
  [{ sizeBytes: NaN }, "sizeBytes"],
  [{ sizeBytes: undefined }, "sizeBytes"],
  [{ entries: 0 }, "entries"],
  [{ entries: 4096, numjobs: 2 }, "entries"],
  [{ engine: "libaio" }, "engine"],
])("refuses %o and creates nothing", async (options, option) => {
  const path = join(scratchFolder(), "x");
  await expect(newClient({ path, ...options })).rejects.toMatchObject({ code: "invalid-option", option });
  expect(existsSync(path)).toBe(false);
});

test("names what is wrong with a path", async () => {
  const folder = scratchFolder({ file: "x" });
  execFileSync("mkfifo", [join(folder, "pipe")]);
  symlinkSync("loop", join(folder, "loop"));
  const refusal = (name) => newClient({ path: join(folder, name), overwrite: true });
  await expect(refusal("missing/x")).rejects.toThrow("no such file or folder");
  await expect(refusal("file/x")).rejects.toThrow("not a folder");
  await expect(refusal("pipe")).rejects.toThrow("not a file, a folder or a block device");
  await expect(refusal("loop")).rejects.toThrow("loop");
  await expect(refusal(".")).rejects.toThrow("it is a folder");
});

test("direct I/O names the size it cannot take", async (context) => {
  const { client } = await newClient({});
  context.skip(!client.info.bypassesPageCache, "the temporary folder has no direct I/O");
  const results = await client.batchWrite([1, 0], [Buffer.alloc(PAGE), Buffer.alloc(100)]);
  expect(results.map(({ error }) => error.code)).toEqual(["misaligned", "misaligned"]);

  const folder = scratchFolder();
  const path = join(folder, "x");
  await expect(newClient({ path, pageBytes: 4000 })).rejects.toThrow(
    /multiples of \d+ bytes, not 4000; use 4096/,
  );
  expect(readdirSync(folder)).toEqual([]);
  expect((await newClient({ path, pageBytes: 4000, direct: false })).client.info).toMatchObject({
    bypassesPageCache: false,
    alignment: 1,
  });
});

test("pages beyond the memory are refused before any is allocated", async () => {
  const { client } = await newClient({ pageBytes: 2 ** 30, sizeBytes: 2 ** 30 });
  await expect(client.allocatePages(2 ** 20)).rejects.toMatchObject({ code: "insufficient-memory" });
});
