// A page client on a mount that stops answering.
import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { newClient, PAGE } from "./clients.js";

const engine = "usrbio";
const offsets = Array.from({ length: 32 }, (_, i) => i * PAGE);
const randomPages = () => offsets.map(() => randomBytes(PAGE));

test("a hang gives every page a result, and the client then refuses at once", async () => {
  const { client } = await newClient({ engine, entries: 1, timeoutMs: 4000 }, { hang: 1, after: 3 });
  const results = await client.batchWrite(offsets.slice(0, 6), randomPages().slice(0, 6));
  expect(results.map(({ error }) => error?.code)).toEqual([
    ...Array(3).fill(undefined),
    ...Array(3).fill("timeout"),
  ]);
  expect(results[3].error.message).toContain(`at offset ${3 * PAGE}: no answer in 4 s`);
  expect((await client.batchRead([0], [Buffer.alloc(PAGE)]))[0].error.code).toBe("timeout");
  await expect(client.flush()).rejects.toMatchObject({ code: "timeout" });
});
