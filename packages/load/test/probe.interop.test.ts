import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { openClient } from "../src/index.js";
import { event, gateway, oneToken, run, simulator } from "./harness.js";

const CHAT = "/v1/chat/completions";
const notFound = { status: 404, text: "not found" };
const usage = event({ choices: [], usage: { prompt_tokens: 40, completion_tokens: 3 } });

/** One event, and the count of three tokens if it was asked for. */
function answer(body) {
  return { text: body.stream_options?.include_usage ? usage + oneToken : oneToken };
}

const lastGeneration = ({ requests }) => requests.findLast(({ body }) => body?.stream);

describe("optional fields", () => {
  test.each([
    { status: 400, text: "Bad Request" },
    { status: 400, text: "invalid stream_options" },
    { status: 403, text: "blocked" },
    { status: 404, text: "no endpoint supports these parameters" },
    { status: 500, text: "" },
    { status: 200, text: event({ error: { message: "no" } }) },
  ])("a gateway that refuses one with %j loses that field alone", async (refusal) => {
    const server = await gateway(({ path, body }) => {
      if (path !== CHAT) return notFound;
      return body.stream_options?.continuous_usage_stats ? refusal : answer(body);
    });
    const { values, codes } = await run(server.url);
    expect(values).toMatchObject({ completed: 10, output_tokens: 30 });
    expect(codes).not.toContain("field-refused");
    const { stream_options, ...others } = lastGeneration(server).body;
    expect(stream_options).toEqual({ include_usage: true });
    expect(others).toMatchObject({ ignore_eos: true, temperature: 0, max_tokens: 12 });
  });

  test.each([
    [["ignore_eos", "temperature", "max_tokens"], "max_completion_tokens"],
    [["stream_options", "max_completion_tokens"], "max_tokens"],
  ])("a gateway that refuses %j still gets %s", async (refused, kept) => {
    const server = await gateway(({ path, body }) => {
      if (path !== CHAT) return notFound;
      return refused.some((field) => field in body) ? { status: 422 } : answer(body);
    });
    expect((await run(server.url)).values.completed).toBe(10);
    expect(lastGeneration(server).body[kept]).toBe(12);
  });

  test("failures that pass cost no field", async () => {
    let failuresLeft = 4;
    const server = await gateway(({ path, body }) => {
      if (path !== "/v1/completions") return notFound;
      return failuresLeft-- > 0 ? { status: 502 } : answer(body);
    });
    await run(server.url);
    expect(lastGeneration(server).body).toMatchObject({
      ignore_eos: true,
      temperature: 0,
      stream_options: { continuous_usage_stats: true },
    });
  });

  test("the client finds them too, and does not resend a request that was itself at fault", async () => {
    const server = await gateway(({ path, body }) => {
      if (path !== "/api/chat/completions") return notFound;
      const isRefused = body.stream_options?.continuous_usage_stats || body.max_tokens > 100;
      return isRefused ? { status: 400 } : answer(body);
    });
    const client = await openClient({ baseUrl: `${server.url}/api` });
    const prompt = [{ role: "user", content: "hi" }];
    expect(await client.send({ prompt, maxTokens: 3 })).toMatchObject({ outputTokens: 3, counted: true });

    const before = server.requests.length;
    expect((await client.send({ prompt, maxTokens: 999 })).failure.status).toBe(400);
    expect(server.requests.length).toBe(before + 1);
  });
});

describe("routes", () => {
  test.each([400, 401, 403, 500, 503, 200])("chat is found where other routes give %d", async (status) => {
    const server = await gateway(({ path, body }) => (path === CHAT ? answer(body) : { status, text: "no" }));
    const { values, document, codes } = await run(server.url);
    expect(values.completed).toBe(10);
    expect(document.cases[0].settings.backend).toBe("openai-chat");
    expect(codes).toContain("route-refused");
  });

  test("a refused model is not measured on a route that takes no model", async () => {
    const server = await gateway(({ path }) => {
      if (path === "/v1/models") return { text: '{"data":[{"id":"small"}]}' };
      return path === "/generate" ? { text: oneToken } : { status: 400, text: "no such model" };
    });
    const { document } = await run(server.url, { model: "large" });
    expect(document.error).toMatchObject({ code: "probe-failed", option: "model" });
  });

  test("when nothing works, the error is that of the route that is there", async () => {
    const server = await gateway(({ path }) =>
      path === CHAT ? { status: 402, text: "no credit" } : notFound,
    );
    const { document } = await run(server.url);
    expect(document.error.message).toContain(`${CHAT} failed: HTTP 402: no credit`);
  });
});

describe("base URLs", () => {
  test.each([
    ["/v1beta/openai/", "/v1beta/openai"],
    ["/api/paas/v4", "/api/paas/v4"],
    ["/openai/deployments/d", "/openai/deployments/d"],
    ["/proxy", "/proxy/v1"],
    ["", ""],
    ["/v1beta/openai/chat/completions", "/v1beta/openai"],
  ])("%j reaches the routes under %j", async (typed, root) => {
    const server = await gateway(({ path, body }) => {
      if (path === `${root}/models`) return { text: '{"data":[{"id":"m"}]}' };
      return path === `${root}/chat/completions` ? answer(body) : notFound;
    });
    for (const backend of [undefined, "openai-chat"]) {
      const { document } = await run(server.url + typed, { backend });
      expect(document.error).toBeUndefined();
      expect(document.cases[0].settings).toMatchObject({
        model: "m",
        url: `${server.url}${root}/chat/completions`,
      });
    }
  });

  test("a query goes with every request", async () => {
    const server = await gateway(({ body }) => answer(body ?? {}));
    const baseUrl = `${server.url}/d/chat/completions?api-version=2024-10-21`;
    const { values } = await run(baseUrl, { backend: "sglang-oai-chat", flushCache: true });
    await (await openClient({ baseUrl })).send({ prompt: "a", maxTokens: 1 });

    expect(values.completed).toBe(10);
    const paths = server.requests.map(({ path }) => path);
    expect(paths).toEqual(
      expect.arrayContaining(["/d/models", "/d/tokenize", "/d/metrics", "/d/flush_cache"]),
    );
    const queries = new Set(server.requests.map(({ query }) => query));
    expect(queries).toEqual(new Set(["?api-version=2024-10-21", "?timeout=30&api-version=2024-10-21"]));
  });
});

describe("a dataset file", () => {
  const fileOf = (row) => join(scratchFolder({ "prompts.jsonl": JSON.stringify(row) }), "prompts.jsonl");
  const messages = [
    { role: "system", content: "Be brief." },
    { role: "user", content: "Hello" },
  ];

  test.each([
    [{ custom_id: "1", url: CHAT, body: { messages } }, undefined, "openai-chat"],
    [{ messages }, "openai", "openai"],
    [{ prompt: "Hello" }, undefined, "openai"],
  ])("%j with the backend %s is sent to %s", async (row, backend, expected) => {
    const { document } = await run((await simulator()).url, {
      datasetPath: fileOf(row),
      backend,
      outputLen: 2,
    });
    expect(document.cases[0].settings.backend).toBe(expected);
  });

  test("of messages is joined only for a server without chat, and the result says so", async () => {
    const server = await gateway(({ path, body }) => (path === "/v1/completions" ? answer(body) : notFound));
    const { document } = await run(server.url, { datasetPath: fileOf({ messages }) });
    expect(document.warnings).toContainEqual({
      code: "route-refused",
      severity: "note",
      message: expect.stringContaining("messages joined"),
    });
  });

  test("is told from another of its name by each case's fingerprint", async () => {
    const { url } = await simulator();
    const fingerprints = [];
    for (const prompt of ["one", "one", "two"]) {
      const options = { datasetPath: fileOf({ prompt }), outputLen: 2, maxConcurrency: [1, 2] };
      const { document } = await run(url, options);
      fingerprints.push(...document.cases.map(({ settings }) => settings.datasetFingerprint));
    }
    const [first] = fingerprints;
    expect(fingerprints.map((each) => each === first)).toEqual([true, true, true, true, false, false]);
  });
});
