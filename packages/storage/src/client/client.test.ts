import { randomBytes, randomFillSync } from "node:crypto";
import { readdirSync, readFileSync, readlinkSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { newClient, PAGE, same } from "../../test/clients.js";
import { fakeMount } from "../../test/fake-3fs.js";
import { ioEngineNames } from "../engines/engine.js";

const offsetsOf = (pages) => pages.map((page) => page * PAGE);
const codes = (results) => results.map(({ error }) => error?.code ?? "ok");

describe.each(ioEngineNames)("%s", (engine) => {
  test.each([
    ["its own", true],
    ["any", false],
  ])("moves %s buffers to the right offsets, in a batch far above its depth", async (_, own) => {
    const { client, path } = await newClient({ engine, entries: 3, numjobs: 2 });
    const make = async () =>
      own
        ? await client.allocatePages(64)
        : Array.from({ length: 64 }, () => Buffer.alloc(PAGE + 1).subarray(1));
    const written = (await make()).map((page) => randomFillSync(page));
    const read = await make();
    const offsets = offsetsOf(written.map((_, i) => (i * 37) % 64));

    expect(await client.batchWrite(offsets, written)).toMatchObject(
      Array(64).fill({ ok: true, bytes: PAGE }),
    );
    await client.flush();
    const file = readFileSync(path);
    expect(written.every((page, i) => same(page, file.subarray(offsets[i], offsets[i] + PAGE)))).toBe(true);
    const results = await client.batchRead(offsets, read);
    expect(results.every(({ ok, bytes, latencyMs }) => ok && bytes === PAGE && latencyMs > 0)).toBe(true);
    expect(read.every((page, i) => same(page, written[i]))).toBe(true);
    expect(client.info.engine).toBe(engine);
  });

  test("results are in request order, and bad pages fail alone", async () => {
    const { client } = await newClient({ engine, direct: false });
    const lengths = [PAGE, 100, PAGE + 1, 7, 0, PAGE, 5, 5, 5000];
    const offsets = [0, PAGE, 0, -1, 0, 63 * PAGE + 1, 1.5, NaN, 3 * PAGE + 3];
    const buffers = lengths.map((length) => randomBytes(length));
    const results = await client.batchWrite(offsets, buffers);
    expect(results.map(({ bytes }) => bytes)).toEqual([PAGE, 100, 0, 0, 0, 0, 0, 0, 5000]);
    const bad = "out-of-range";
    expect(codes(results)).toEqual(["ok", "ok", bad, bad, "ok", bad, bad, bad, "ok"]);
    const back = Buffer.alloc(5000);
    await client.batchRead([3 * PAGE + 3], [back]);
    expect(same(back, buffers[8])).toBe(true);
  });

  test("takes an empty batch, and stays open after lists that do not pair up", async () => {
    const { client } = await newClient({ engine });
    expect(await client.batchRead([], [])).toEqual([]);
    await expect(client.batchWrite([0, PAGE], [Buffer.alloc(PAGE)])).rejects.toThrow(
      "got 2 offsets and 1 buffers",
    );
    await expect(client.batchWrite([0], [new Float32Array(4)])).rejects.toThrow("Uint8Array");
    expect(codes(await client.batchWrite([0], [Buffer.alloc(PAGE)]))).toEqual(["ok"]);
  });

  test("a short read is an error with the bytes returned, and copies out nothing stale", async () => {
    const { client, path } = await newClient({ engine, entries: 1 });
    await client.batchWrite(offsetsOf([0, 1]), [randomBytes(PAGE), randomBytes(PAGE)]);
    truncateSync(path, PAGE + 4096);
    const buffers = [0, 1, 2].map(() => Buffer.alloc(PAGE, 9));
    const results = await client.batchRead(offsetsOf([0, 1, 2]), buffers);
    expect(results.map(({ bytes }) => bytes)).toEqual([PAGE, 4096, 0]);
    expect(codes(results)).toEqual(["ok", "short-read", "short-read"]);
    expect(results[1].error.message).toContain(`at offset ${PAGE}: short read of 4096 of ${PAGE} bytes`);
    expect(buffers.map((buffer) => buffer.every((byte) => byte === 9))).toEqual([false, true, true]);
  });

  test("reaches offsets past 4 GiB and 1 TiB in a sparse file", async () => {
    const { client, path } = await newClient({ engine, sizeBytes: 2 ** 40 + PAGE });
    const offsets = [0, 2 ** 32, 2 ** 40];
    const written = offsets.map(() => randomBytes(PAGE));
    const read = await client.allocatePages(3);
    await client.batchWrite(offsets, written);
    await client.batchRead(offsets, read);
    expect(read.map((page, i) => same(page, written[i]))).toEqual([true, true, true]);
    expect(statSync(path).blocks * 512).toBeLessThan(2 ** 20);
  });

  test("reads and writes overlap", async () => {
    const { client } = await newClient({ engine, entries: 4 });
    const lanes = Array.from({ length: 16 }, async (_, lane) => {
      const [out, back] = await client.allocatePages(2);
      for (let i = 0; i < 50; i++) {
        await client.batchWrite([lane * PAGE], [randomFillSync(out)]);
        await client.batchRead([lane * PAGE], [back]);
        if (!same(out, back)) return false;
      }
      return true;
    });
    expect(await Promise.all(lanes)).toEqual(Array(16).fill(true));
  });

  test("close waits for requests, lets go of the file, keeps it and the pages, and can be repeated", async () => {
    const { client, path } = await newClient({ engine, entries: 1 });
    const pages = (await client.allocatePages(64)).map((page) => page.fill(7));
    const writing = client.batchWrite(offsetsOf([...pages.keys()]), pages);
    await client.close();
    expect(readFileSync(path).every((byte) => byte === 7)).toBe(true);
    expect(new Set(codes(await writing))).toEqual(new Set(["ok"]));
    expect(pages[63][PAGE - 1]).toBe(7);
    expect(openFiles()).not.toContain(path);
    await client.close();
    await expect(client.batchRead([0], [pages[0]])).rejects.toMatchObject({ code: "closed" });
  });

  test("a file that exists needs overwrite, is never shrunk, and can be opened read-only", async () => {
    const path = join(fakeMount(), "mine.bin");
    const mine = randomBytes(100 * PAGE);
    writeFileSync(path, mine);
    await expect(newClient({ engine, path })).rejects.toMatchObject({
      code: "path-exists",
      option: "overwrite",
    });
    expect((await newClient({ engine, path, overwrite: true, preallocate: true })).client.sizeBytes).toBe(
      64 * PAGE,
    );

    const { client } = await newClient({ engine, path, readOnly: true, sizeBytes: undefined });
    const page = Buffer.alloc(PAGE);
    expect(codes(await client.batchWrite([0], [page]))).toEqual(["read-only"]);
    await client.batchRead([99 * PAGE], [page]);
    expect(same(page, mine.subarray(99 * PAGE))).toBe(true);
    expect(same(readFileSync(path), mine)).toBe(true);
  });
});

function openFiles() {
  return readdirSync("/proc/self/fd").flatMap((fd) => {
    try {
      return readlinkSync(`/proc/self/fd/${fd}`);
    } catch {
      return [];
    }
  });
}
