import { expect, test } from "vitest";
import { start } from "./raw-server.js";

test("a message just under 100 MiB goes both ways", async () => {
  const { client } = await start({ hiddenSize: 1024, intermediateSize: 2 });
  const large = (tokens) => ({ dtype: "fp32", shape: [tokens, 1024], data: new Uint8Array(tokens * 4096) });
  expect((await client.forward(large(25_599))).output.shape).toEqual([25_599, 1024]);
  await expect(client.forward(large(25_600))).rejects.toMatchObject({ code: "invalid-input" });
});
