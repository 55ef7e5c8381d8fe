import { expect, test } from "vitest";
import { gateway, oneToken, run } from "../../test/harness.js";

/** A server that lists its model under `owner`, and answers every other request. */
function serverOwnedBy(owner) {
  const listing = JSON.stringify({ data: [{ id: "m", owned_by: owner }] });
  return gateway(({ path }) => ({ text: path === "/v1/models" ? listing : oneToken }));
}

const pathsSeenBy = ({ requests }) => requests.map(({ path }) => path);

test("a server of an unknown engine gets no engine's routes, and cannot be flushed", async () => {
  const server = await serverOwnedBy("somebody");
  await expect(run(server.url, { flushCache: true })).rejects.toMatchObject({
    code: "flush-failed",
    option: "flushCache",
  });
  expect(pathsSeenBy(server)).toEqual(["/v1/models", "/v1/completions", "/tokenize"]);
});

test("the backend names the engine of a server that does not", async () => {
  const server = await serverOwnedBy("a router");
  await run(server.url, { backend: "vllm", flushCache: true });
  expect(pathsSeenBy(server)).toContain("/reset_prefix_cache");
});

test("an engine that cannot flush has its cache switched off in each request", async () => {
  const server = await serverOwnedBy("llamacpp");
  await run(server.url, { flushCache: true });
  const generations = server.requests.filter(({ path }) => path === "/completion");
  expect(generations.map(({ body }) => body.cache_prompt)).toEqual(Array(11).fill(false));
});
