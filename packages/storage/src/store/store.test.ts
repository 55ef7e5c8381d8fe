import { setImmediate } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { PAGE } from "../../test/clients.js";
import { get, newStore, pageFor, set } from "../../test/stores.js";
import { ioEngineNames } from "../engines/engine.js";

const got = async (store, keys) => (await get(store, keys)).join("");

describe.each(ioEngineNames)("%s", (engine) => {
  test("pairs buffers with their keys after a miss, and evicts the least recently used", async () => {
    const { store } = await newStore({ engine });
    expect(await set(store, "abcd")).toMatchObject(Array(4).fill({ ok: true, existed: false }));
    expect(await got(store, "xbya")).toBe("-b-a");
    await set(store, "ef");
    expect(await got(store, "abcdef")).toBe("ab--ef");
  });

  test("gets stay right while sets evict around them", async () => {
    const { store } = await newStore({ engine, sizeBytes: 8 * PAGE, checksums: false });
    const answers = new Set();
    const lanes = Array.from({ length: 6 }, async (_, lane) => {
      for (let i = 0; i < 150; i++) {
        const keys = [0, 1, 2].map(() => "abcdefghijklmnop"[Math.floor(Math.random() * 16)]);
        await setImmediate();
        if (lane % 2) await set(store, keys);
        else if (i % 10 === 0) await store.delete(keys);
        else for (const answer of await get(store, keys)) answers.add(answer);
      }
    });
    await Promise.all(lanes);
    expect([...answers].filter((answer) => answer.length > 1)).toEqual([]);
    expect(answers.size).toBeGreaterThan(4);
    // No slot has leaked.
    await set(store, "12345678");
    expect(await got(store, "12345678")).toBe("12345678");
  });
});

test("counts leading hits, without refreshing them", async () => {
  const { store } = await newStore();
  await set(store, "abcd");
  expect(["abxc", "xa", "", "dcba"].map((keys) => store.countLeadingHits([...keys]))).toEqual([2, 0, 0, 4]);
  await set(store, "e");
  expect(await got(store, "abcde")).toBe("-bcde");
});

test("a key is written once, also when it is repeated in a batch or in two at once", async () => {
  const { store } = await newStore();
  const [first, second] = await Promise.all([set(store, "aab"), store.batchSet(["b"], [pageFor("other")])]);
  expect([...first, ...second].map(({ ok, existed }) => ok && existed)).toEqual([false, true, false, true]);
  await store.batchSet(["a"], [pageFor("other")]);
  await set(store, "cd");
  expect(await got(store, "abcd")).toBe("abcd");
});

test("a key appears only once its page is written", async () => {
  const { store } = await newStore();
  const setting = set(store, "a");
  expect(store.countLeadingHits(["a"])).toBe(0);
  await setting;
  expect(store.countLeadingHits(["a"])).toBe(1);
});

test("a page that is being read is not evicted, even after its key is deleted", async () => {
  const { store } = await newStore({ sizeBytes: PAGE, checksums: false });
  await set(store, "a");
  const reading = got(store, "a");
  const deleting = store.delete(["a", "a", "z"]);
  // No I/O can end until the event loop turns.
  while (store.keyCount > 0) await undefined;
  const [refused] = await set(store, "b");
  expect([await reading, await deleting, refused.error.code]).toEqual(["a", 1, "store-full"]);
  await set(store, "b");
  expect(await got(store, "ab")).toBe("-b");
});

test("delete and clear remove a key whose set is still under way", async () => {
  const { store } = await newStore();
  expect((await Promise.all([set(store, "ab"), store.delete(["a"])]))[1]).toBe(1);
  expect(await got(store, "ab")).toBe("-b");
  await Promise.all([set(store, "c"), store.clear()]);
  expect(store.keyCount).toBe(0);
});

test("a batch above the capacity keeps its leading keys, and never evicts its own", async () => {
  const { store } = await newStore();
  await set(store, "cxyz");
  expect((await set(store, "abcdef")).map(({ ok }) => ok)).toEqual([true, true, true, true, false, false]);
  expect(await got(store, "abcdef")).toBe("abcd--");
});

test("a failed write leaves no key and frees its slot", async () => {
  const { store } = await newStore({ engine: "usrbio" }, { "write-errno": 28, at: PAGE });
  expect((await set(store, "abc")).map(({ error }) => error?.code)).toEqual([
    undefined,
    "disk-full",
    undefined,
  ]);
  expect([await got(store, "abc"), store.keyCount]).toEqual(["a-c", 2]);
  expect((await set(store, "de")).map(({ error }) => error?.code)).toEqual(["disk-full", undefined]);
});

test("refuses pages of another size and keys that are not text", async () => {
  const { store } = await newStore();
  await expect(store.batchSet(["a"], [Buffer.alloc(PAGE / 2)])).rejects.toThrow(
    `must have ${PAGE} bytes each`,
  );
  await expect(store.batchGet([1], [Buffer.alloc(PAGE)])).rejects.toThrow("strings");
  expect(() => store.countLeadingHits(["\ud800"])).toThrow("well-formed");
  const keys = ["", "__proto__", "😀", "k".repeat(100_000)];
  await set(store, keys);
  expect(await get(store, keys)).toEqual(keys);
});
