// The keyed store against a model of it, over random sequences of calls.
import fc from "fast-check";
import { expect, test } from "vitest";
import { PAGE } from "./clients.js";
import { get, newStore, set } from "./stores.js";

test("behaves as a plain LRU map through any calls and restarts", async () => {
  const keys = fc.array(fc.constantFrom(..."abcdefghij"), { maxLength: 4 });
  const steps = fc.array(
    fc.tuple(fc.constantFrom("set", "set", "set", "get", "get", "delete", "restart", "clear"), keys),
    {
      minLength: 20,
      maxLength: 40,
    },
  );
  const property = fc.asyncProperty(steps, async (calls) => {
    let { store, path } = await newStore({ sizeBytes: 5 * PAGE });
    let order = [];
    const use = (key) => {
      order = [...order.filter((each) => each !== key), key].slice(-5);
    };
    for (const [call, batch] of calls) {
      const present = batch.filter((key) => order.includes(key));
      if (call === "set") {
        await set(store, batch);
        for (const key of [...present, ...new Set(batch.filter((key) => !present.includes(key)))]) use(key);
      } else if (call === "get") {
        expect(await get(store, batch)).toEqual(batch.map((key) => (present.includes(key) ? key : "-")));
        present.forEach(use);
      } else if (call === "restart") {
        await store.close();
        ({ store } = await newStore({ path, sizeBytes: undefined }));
      } else {
        await (call === "clear" ? store.clear() : store.delete(batch));
        order = order.filter((key) => call === "delete" && !batch.includes(key));
      }
      expect([store.countLeadingHits(order), store.keyCount]).toEqual([order.length, order.length]);
    }
    await store.close();
  });
  await fc.assert(property, { numRuns: 30 });
});
