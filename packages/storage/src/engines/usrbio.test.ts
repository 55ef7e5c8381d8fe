import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { newClient, PAGE, same } from "../../test/clients.js";
import { checkSharedMemory } from "./native.js";

const engine = "usrbio";
const offsets = Array.from({ length: 32 }, (_, i) => i * PAGE);
const randomPages = () => offsets.map(() => randomBytes(PAGE));

test.each([
  ["a full ring", { ring: 2 }],
  ["short counts", { short: 1000 }],
])("every page arrives despite %s", async (_, faults) => {
  const { client } = await newClient({ engine, entries: 16 }, faults);
  const written = randomPages();
  const read = await client.allocatePages(32);
  const results = [
    ...(await client.batchWrite(offsets, written)),
    ...(await client.batchRead(offsets, read)),
  ];
  expect(results).toMatchObject(Array(64).fill({ ok: true, bytes: PAGE }));
  expect(read.every((page, i) => same(page, written[i]))).toBe(true);
});

test.each([
  ["batchWrite", { "write-errno": 28 }, "disk-full", "the disk is full"],
  ["batchWrite", { "write-errno": 122 }, "disk-full", "quota"],
  ["batchRead", { "read-errno": 5 }, "io-failed", "EIO"],
  ["batchRead", { hole: 1 }, "short-read", "never written"],
])("%s with %o fails the right page, though completions are reordered", async (call, fault, code, text) => {
  const { client } = await newClient({ engine, entries: 32 }, { ...fault, at: 5 * PAGE });
  const results = await client[call](offsets, await client.allocatePages(32));
  expect(results.map(({ ok }) => ok)).toEqual(offsets.map((_, i) => i !== 5));
  expect(results[5]).toMatchObject({ bytes: 0, error: { code, message: expect.stringContaining(text) } });
});

test.each([
  [{ "reg-errno": 9 }, "hf3fs_reg_fd failed with EBADF; the path is not on a 3FS mount"],
  [{ "iorcreate-errno": 2 }, "ENOENT; the mount has no 3fs-virt folder"],
  [{ "iorcreate-errno": 22 }, "EINVAL; the 3FS daemon must see this process's /dev/shm"],
])("explains %o", async (faults, text) => {
  await expect(newClient({ engine }, faults)).rejects.toThrow(text);
});

test("explains buffers that cannot be registered or do not fit", async () => {
  const { client } = await newClient({ engine }, { "iovcreate-errno": 22 });
  await expect(client.allocatePages(1)).rejects.toThrow("/dev/shm");
  await expect(checkSharedMemory(2 ** 50)).rejects.toThrow(/need 1 PiB in \/dev\/shm, which has .* free/);
});

test("names a missing library, a wrong one, and a path outside 3FS, and leaves no file", async () => {
  const folder = scratchFolder();
  const path = join(folder, "x");
  await expect(newClient({ engine, path })).rejects.toThrow("not on a 3FS mount");
  await expect(newClient({ engine, path, usrbioLibrary: join(folder, "none.so") })).rejects.toThrow(
    "LD_LIBRARY_PATH",
  );
  await expect(newClient({ engine, path, usrbioLibrary: "libm.so.6" })).rejects.toThrow("has no hf3fs_");
  expect(readdirSync(folder)).toEqual([]);
});

test("leaves no name in /dev/shm while it runs", async () => {
  const { client } = await newClient({ engine });
  expect(await client.allocatePages(4)).toHaveLength(4);
  expect(readdirSync("/dev/shm").filter((name) => name.includes(`iov-${process.pid}-`))).toEqual([]);
});
