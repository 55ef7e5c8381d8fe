import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { newClient, PAGE, same } from "../../test/clients.js";
import { built, eventsIn, fakeMount, usrbioLibrary } from "../../test/fake-3fs.js";
import { runStorageBenchmark } from "../benchmark/run.js";
import { timeoutFor } from "../client/io-options.js";
import { startNativeEngine } from "./native.js";
import { checkSharedMemory } from "./usrbio.js";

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
  ["batchRead", { "read-errno": 13 }, "io-failed", "could not register this process's buffer for RDMA"],
  ["batchWrite", { "write-errno": 121 }, "io-failed", "could not reach a storage or metadata server"],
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

/** Writes one page whose batch is slow, and then 31 others at a depth of 4. */
async function writePastSlowBatch(faults) {
  const { client, path } = await newClient({ engine, entries: 4 }, { at: 0, "slow-until": 31, ...faults });
  const pages = await client.allocatePages(32);
  const slowWrite = client.batchWrite([0], [pages[0]]);
  await expect.poll(() => eventsIn(dirname(path)), { timeout: 20_000 }).toContain("slow");
  const others = await client.batchWrite(offsets.slice(1), pages.slice(1));
  const [slow] = await slowWrite;
  expect([slow, ...others].filter(({ ok }) => !ok)).toEqual([]);
  return { slow, others, wasBlocked: eventsIn(dirname(path)).includes("blocked") };
}

test("other pages go past a slow batch", async () => {
  const { wasBlocked } = await writePastSlowBatch({ "slow-ms": 20_000 });
  expect(wasBlocked).toBe(false);
});

test("a slow batch blocks a ring no larger than the depth, and that wait is no page's latency", async () => {
  const { slow, others, wasBlocked } = await writePastSlowBatch({ ring: 4, "slow-ms": 3000 });
  expect(wasBlocked).toBe(true);
  expect(Math.max(...others.map(({ latencyMs }) => latencyMs))).toBeLessThan(slow.latencyMs / 2);
});

test("pages that are submitted together have their batch's latency, and a note says so", async () => {
  const { client } = await newClient({ engine, entries: 8 }, { "delay-us": 10_000 });
  const results = await client.batchWrite(offsets.slice(0, 8), await client.allocatePages(8));
  expect(Math.min(...results.map(({ latencyMs }) => latencyMs))).toBeGreaterThanOrEqual(80);
  expect(client.info.warnings.map(({ code }) => code)).toEqual(["batch-latency"]);
  expect((await newClient({ engine, entries: 1 })).client.info.warnings).toEqual([]);
});

test("a 3FS mount that the library does not recognise lacks its 3fs-virt folder", async () => {
  const workers = { kind: engine, jobs: 1, path: scratchFolder(), library: usrbioLibrary };
  await expect(startNativeEngine(workers, "fuse.hf3fs")).rejects.toThrow("the mount has no 3fs-virt folder");
});

test("the default deadline on 3FS outlasts a failover, and one that the user chose stays", () => {
  const on = (type, chosenMs) => timeoutFor({ mount: { type } }, chosenMs);
  expect([on("fuse.hf3fs"), on("fuse.hf3fs", 30_000), on("ext4")]).toEqual([120_000, 30_000, 30_000]);
});

const briefRun = { engine, usrbioLibrary, pageBytes: PAGE, sizeBytes: 32 * PAGE, warmup: 0, iterations: 1 };

test("a failed benchmark shows the library's log", async () => {
  const path = fakeMount({ "iorcreate-errno": 22 });
  await expect(runStorageBenchmark({ ...briefRun, path })).rejects.toThrow(
    /EINVAL.*logged: fake hf3fs: failed to register the ring$/,
  );
});

test("a benchmark that ends well keeps the library's log as a note", async () => {
  const { warnings } = await runStorageBenchmark({ ...briefRun, path: fakeMount({ log: 1 }) });
  expect(warnings.find(({ code }) => code === "engine-log").message).toContain("fake hf3fs: a warning");
});

test("under a limit of 2^30 descriptors, the library's table is sized for 2^20", async () => {
  vi.stubEnv("LD_PRELOAD", await built("many_descriptors.cc", ["-shared", "-fPIC"]));
  onTestFinished(() => vi.unstubAllEnvs());
  const path = fakeMount();
  await runStorageBenchmark({ ...briefRun, path });
  expect(new Set(eventsIn(path))).toEqual(new Set([`descriptors ${2 ** 20}`]));
});
