import { randomBytes, randomFillSync } from "node:crypto";
import { brotliCompressSync, constants, crc32 } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { newClient, same } from "../../test/clients.js";
import { Contents } from "./contents.js";
import { fillPattern, firstDifference } from "./pattern.js";
import { checksum, fill, verify } from "./work.js";

const word = fc.integer({ min: 0, max: 2 ** 32 - 1 });

test("the addon and plain JavaScript make the same page, and both see any changed bit", () => {
  fc.assert(
    fc.property(fc.integer({ min: 16, max: 3000 }), word, word, fc.nat(), (length, low, high, bit) => {
      const native = Buffer.alloc(length + 1).subarray(1);
      const plain = Buffer.alloc(length);
      fill(native, low, high);
      fillPattern(plain, low, high);
      expect(same(native, plain)).toBe(true);
      expect([verify(plain, low, high), firstDifference(native, low, high)]).toEqual([1, -1]);
      expect([verify(plain, low, high, true), same(native, plain)]).toEqual([1, true]);
      for (const at of [(bit >> 3) % length, length - 1]) {
        const changed = Buffer.from(plain);
        changed[at] ^= 1 << (bit & 7);
        expect([verify(changed, low, high), firstDifference(changed, low, high)]).toEqual([0, at & ~3]);
        expect(verify(changed, low, high, true)).toBe(0);
      }
    }),
  );
});

test("the checksum is zlib's at every length and alignment", () => {
  const bytes = randomBytes(10_000);
  for (let length = 1; length < 9000; length += length < 300 ? 1 : 37) {
    const page = bytes.subarray(length % 7, (length % 7) + length);
    expect(checksum(page)).toBe(crc32(page));
  }
});

test("large pages get the same answers from the threads", async () => {
  const { client } = await newClient({ pageBytes: 2 ** 20 });
  const [page] = await client.allocatePages(1);
  await expect.poll(() => checksum(page) instanceof Promise).toBe(true);
  expect(await checksum(randomFillSync(page))).toBe(crc32(page));
  await fill(page, 2 ** 32 - 1, 2 ** 32 - 2);
  expect(firstDifference(page, 2 ** 32 - 1, 2 ** 32 - 2)).toBe(-1);
  expect([await verify(page, 2 ** 32 - 1, 2 ** 32 - 2), await verify(page, 2 ** 32 - 1, 0)]).toEqual([1, 0]);
});

function pageOf(contents, page, generation) {
  const buffer = Buffer.alloc(8192);
  contents.fill(buffer, { page, generation });
  return buffer;
}

test("pages compress neither alone nor together", () => {
  const contents = new Contents();
  const all = Buffer.concat(Array.from({ length: 256 }, (_, i) => pageOf(contents, i % 16, 1 + (i >> 4))));
  const params = { [constants.BROTLI_PARAM_QUALITY]: 6, [constants.BROTLI_PARAM_LGWIN]: 24 };
  expect(brotliCompressSync(all, { params }).length).toBeGreaterThan(0.999 * all.length);
});

test("each kind of wrong page is caught and named", () => {
  const contents = new Contents();
  const version = { page: 7, generation: 2 };
  const torn = Buffer.concat([
    pageOf(contents, 7, 2).subarray(0, 4096),
    pageOf(contents, 7, 1).subarray(4096),
  ]);
  const wrong = [Buffer.alloc(8192), pageOf(contents, 7, 1), pageOf(contents, 8, 2), torn, randomBytes(8192)];
  expect(wrong.map((buffer) => contents.verify(buffer, version))).toEqual([0, 0, 0, 0, 0]);
  expect(wrong.map((buffer) => contents.diagnose(buffer, version))).toEqual([
    "zeroed: every byte is 0",
    "stale: it holds write 1 of this page, not write 2",
    "misplaced: it holds page 8, not page 7",
    "torn: 8 of its 16 sectors differ, from byte 4096 of the page",
    "garbled: 16 of its 16 sectors differ, from byte 0 of the page",
  ]);
  expect(contents.verify(pageOf(new Contents(), 7, 2), version)).toBe(0);
});
