import { expect, test } from "vitest";
import { bareServer, event, run } from "../../test/harness.js";

const ROUTE = "/v1/completions";
const token = event({ choices: [{ text: "a" }] });

const twoRequests = { numPrompts: 2, randomOutputLen: 2 };

test.each([
  ["runs over and then ends", 1000, {}],
  ["is as long as the extra body asks", 6000, { max_tokens: 6000 }],
])("a reply that %s is measured", async (_, count, extraRequestBody) => {
  const { url } = await bareServer(ROUTE, (_, response) =>
    response.end(token.repeat(count) + event("[DONE]")),
  );
  const { values } = await run(url, { ...twoRequests, extraRequestBody });
  expect(values).toMatchObject({ completed: 2, output_tokens: 2 * count });
});
