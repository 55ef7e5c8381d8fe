import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { findModelFile, resolveModelFile } from "./index.js";

const COMMIT = "a".repeat(40);
const TOKEN = "hf_example";
let home: string;

beforeEach(() => {
  for (const name of Object.keys(process.env)) {
    if (/^(HF|HUGGING_?FACE|TRANSFORMERS)_|_PROXY$/i.test(name)) vi.stubEnv(name, undefined);
  }
  home = scratchFolder();
  vi.stubEnv("HF_HOME", home);
  vi.stubEnv("HF_HUB_OFFLINE", "1");
});
afterEach(() => vi.unstubAllEnvs());

async function serve(listener: RequestListener) {
  const requests: IncomingMessage[] = [];
  const server = createServer(listener).on("request", (request) => requests.push(request));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, close };
}

async function hub(listener: RequestListener) {
  const server = await serve(listener);
  vi.stubEnv("HF_ENDPOINT", `${server.url}/`);
  vi.stubEnv("HF_HUB_OFFLINE", "0");
  return server;
}

const contentOf = async (file = "config.json", revision?: string) =>
  readFileSync(await resolveModelFile("owner/model", file, { revision }), "utf8");
const failure = (code: string, text: string) => ({ code, message: expect.stringContaining(text) });
const downloadsIn = (requests) => requests.filter(({ method }) => method === "GET").map(({ url }) => url);
const cachedFiles = () =>
  readdirSync(home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());

test("finds a file in a folder", async () => {
  const folder = scratchFolder({ "sub/config.json": "{}" });
  expect(await resolveModelFile(folder, "sub/config.json")).toBe(join(folder, "sub/config.json"));
  await expect(resolveModelFile(folder, "x")).rejects.toMatchObject(failure("not-found", "has no x"));
  await expect(resolveModelFile("./absent", "x")).rejects.toMatchObject(
    failure("not-found", "neither a folder"),
  );
});

test("reads the cache that Python wrote, and says when it lacks a file", async () => {
  const cache = scratchFolder({
    "models--owner--model/refs/main": COMMIT,
    [`models--owner--model/snapshots/${COMMIT}/config.json`]: "cached",
  });
  vi.stubEnv("HF_HUB_CACHE", cache);
  expect([await contentOf(), await contentOf("config.json", COMMIT)]).toEqual(["cached", "cached"]);
  await expect(contentOf("other.json")).rejects.toMatchObject(failure("not-found", "HF_HUB_OFFLINE"));
});

test("downloads once, and takes later files from the same commit", async () => {
  const { requests } = await hub((_, response) =>
    response.writeHead(200, { "x-repo-commit": COMMIT }).end("new"),
  );
  expect([await contentOf(), await contentOf(), await contentOf("a b/c.json")]).toEqual([
    "new",
    "new",
    "new",
  ]);
  expect(downloadsIn(requests)).toEqual([
    "/owner/model/resolve/main/config.json",
    `/owner/model/resolve/${COMMIT}/a%20b/c.json`,
  ]);
  expect(readFileSync(join(home, "hub/models--owner--model/refs/main"), "utf8")).toBe(COMMIT);
});

test("caches from a mirror that names no commit, also when asked twice at once", async () => {
  await hub((_, response) => response.end("mirrored"));
  await Promise.all([contentOf("config.json", "refs/pr/1"), contentOf("config.json", "refs/pr/1")]);
  vi.stubEnv("HF_HUB_OFFLINE", "true");
  expect(await contentOf("config.json", "refs/pr/1")).toBe("mirrored");
  expect(cachedFiles()).toHaveLength(1);
});

test("sends the token to the hub and not to where it redirects", async () => {
  const store = await serve((_, response) => response.end("large"));
  const { requests } = await hub((_, response) =>
    response.writeHead(302, { location: store.url, "x-repo-commit": COMMIT }).end(),
  );
  vi.stubEnv("HF_TOKEN", `${TOKEN}\n`);
  expect(await resolveModelFile("owner/model", "weights")).toContain(COMMIT);
  const sent = [...requests, ...store.requests].map((request) => request.headers.authorization);
  expect(sent).toEqual([`Bearer ${TOKEN}`, undefined]);
});

test("uses the token of a login", async () => {
  vi.stubEnv("HF_HOME", scratchFolder({ token: TOKEN }));
  await hub((request, response) => response.end(request.headers.authorization));
  expect(await contentOf()).toBe(`Bearer ${TOKEN}`);
});

test("the token follows a redirect within the hub, and not the next one to another host", async () => {
  const store = await serve((_, response) => response.end("large"));
  const { requests } = await hub((request, response) =>
    response.writeHead(307, { location: request.url === "/renamed" ? store.url : "/renamed" }).end(),
  );
  vi.stubEnv("HF_TOKEN", TOKEN);
  expect(await contentOf()).toBe("large");
  const sent = [...requests, ...store.requests].map((request) => request.headers.authorization);
  expect(sent).toEqual([`Bearer ${TOKEN}`, `Bearer ${TOKEN}`, undefined]);
});

test.each<[Record<string, string>, string]>([
  [{ HUGGING_FACE_HUB_TOKEN: "older" }, "Bearer older"],
  [{ HF_TOKEN: "", HUGGING_FACE_HUB_TOKEN: "older" }, "Bearer older"],
  [{ HF_TOKEN: "newer", HUGGING_FACE_HUB_TOKEN: "older" }, "Bearer newer"],
  [{ HF_TOKEN: " " }, "Bearer saved"],
  [{ HF_HUB_DISABLE_IMPLICIT_TOKEN: "1" }, "nothing"],
  [{ HF_HUB_DISABLE_IMPLICIT_TOKEN: "True", HF_TOKEN: "newer" }, "nothing"],
  [{ HF_HUB_DISABLE_IMPLICIT_TOKEN: "yes", HUGGING_FACE_HUB_TOKEN: "older" }, "nothing"],
  [{ HF_HUB_DISABLE_IMPLICIT_TOKEN: "0", HF_TOKEN: "newer" }, "Bearer newer"],
])("with a login and %j, the hub receives %s", async (variables, expected) => {
  vi.stubEnv("HF_HOME", scratchFolder({ token: "saved" }));
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  await hub((request, response) => response.end(request.headers.authorization ?? "nothing"));
  expect(await contentOf()).toBe(expected);
});

test("a refusal names the setting that held the token back", async () => {
  await hub((_, response) => response.writeHead(401).end());
  vi.stubEnv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
  await expect(contentOf()).rejects.toMatchObject(failure("access-denied", "HF_HUB_DISABLE_IMPLICIT_TOKEN"));
});

test("TRANSFORMERS_OFFLINE keeps it off the hub, unless HF_HUB_OFFLINE says otherwise", async () => {
  const { requests } = await hub((_, response) => response.end("online"));
  vi.stubEnv("TRANSFORMERS_OFFLINE", "1");
  vi.stubEnv("HF_HUB_OFFLINE", "");
  await expect(contentOf()).rejects.toMatchObject(failure("not-found", "TRANSFORMERS_OFFLINE is set"));
  expect(requests).toEqual([]);
  vi.stubEnv("HF_HUB_OFFLINE", "0");
  expect(await contentOf()).toBe("online");
});

const cacheWith = (files: Record<string, string>) => {
  const entries = Object.entries({ "refs/main": COMMIT, ...files });
  const inModel = entries.map(([name, text]) => [`models--owner--model/${name}`, text]);
  vi.stubEnv("HF_HUB_CACHE", scratchFolder(Object.fromEntries(inModel)));
};
const findExtra = () => findModelFile("owner/model", "extra.json");

test("offline, a file is absent only where Python's client has noted that", async () => {
  cacheWith({ [`.no_exist/${COMMIT}/extra.json`]: "" });
  expect(await findExtra()).toBeUndefined();
  cacheWith({ [`trees/${COMMIT}.json`]: '{"format_version": 1, "files": {"config.json": {}}}' });
  expect(await findExtra()).toBeUndefined();
  cacheWith({ [`trees/${COMMIT}.json`]: '{"format_version": 1, "files": {"extra.json": {}}}' });
  await expect(findExtra()).rejects.toMatchObject(failure("not-found", "not in the cache"));
});

test.each([
  ["the hub's own word", 1, { "x-error-code": "EntryNotFound" }],
  ["a bare 404", 2, {}],
])("after %s on an absent file, two looks make %i requests", async (_, count, headers) => {
  cacheWith({});
  const { requests } = await hub((_, response) => response.writeHead(404, headers).end());
  expect([await findExtra(), await findExtra()]).toEqual([undefined, undefined]);
  expect(downloadsIn(requests)).toHaveLength(count);
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  expect(await findExtra()).toBeUndefined();
});

test("a mirror's bare 404 is kept for offline use, and says nothing of another endpoint", async () => {
  await hub((request, response) => response.writeHead(request.url?.includes("extra") ? 404 : 200).end());
  await contentOf();
  await findExtra();
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  expect(await findExtra()).toBeUndefined();
  vi.stubEnv("HF_ENDPOINT", "http://127.0.0.1/other");
  await expect(findExtra()).rejects.toMatchObject(failure("not-found", "not in the cache"));
});

test("a missing model, or a file store that fails, does not make a file absent", async () => {
  await hub((_, response) => response.writeHead(404, { "x-error-code": "RepoNotFound" }).end());
  await expect(findExtra()).rejects.toMatchObject(
    failure("not-found", "is neither a folder nor a model on the hub"),
  );
  const store = await serve((_, response) => response.writeHead(404).end());
  await hub((_, response) => response.writeHead(302, { location: store.url }).end());
  await expect(findExtra()).rejects.toMatchObject(failure("download-failed", "HTTP 404"));
});

test.each<[string, RequestListener, string, string]>([
  ["a refusal", (_, r) => r.writeHead(401).end(), "access-denied", "set HF_TOKEN"],
  [
    "no file",
    (_, r) => r.writeHead(404, { "x-error-code": "EntryNotFound" }).end(),
    "not-found",
    "has no config",
  ],
  ["a fault", (_, r) => r.writeHead(503, { "retry-after": "0" }).end(), "download-failed", "HTTP 503"],
  [
    "a long wait",
    (_, r) => r.writeHead(429, { ratelimit: '"api";r=0;t=240' }).end(),
    "download-failed",
    "HTTP 429; try again in 240 s",
  ],
  [
    "a gated model",
    (_, r) =>
      r.writeHead(403, { "x-error-code": "GatedRepo", "x-error-message": "Your request is pending." }).end(),
    "access-denied",
    "/owner/model, and set HF_TOKEN. The hub says: Your request is pending.",
  ],
  [
    "a web page",
    (_, r) => r.writeHead(200, { "content-type": "text/html" }).end(),
    "download-failed",
    "web page",
  ],
  [
    "a cut body",
    (_, r) => r.write("half", () => r.destroy()),
    "download-failed",
    "cannot download config.json",
  ],
])("explains %s and caches nothing", async (_, listener, code, text) => {
  await hub(listener);
  await expect(contentOf()).rejects.toMatchObject(failure(code, text));
  expect(cachedFiles()).toEqual([]);
});

test.each<RequestListener>([() => undefined, (_, r) => r.write("half")])(
  "gives up on silence",
  async (listener) => {
    await hub(listener);
    vi.stubEnv("HF_HUB_DOWNLOAD_TIMEOUT", "0.2");
    await expect(contentOf()).rejects.toMatchObject(failure("download-failed", "no answer for 0.2 s"));
    expect(cachedFiles()).toEqual([]);
  },
);

test("explains a hub that is down, and a cache that cannot be written", async () => {
  (await hub(() => undefined)).close();
  await expect(contentOf()).rejects.toMatchObject(failure("download-failed", "ECONNREFUSED"));
  await hub((_, response) => response.end("x"));
  vi.stubEnv("HF_HUB_CACHE", join(scratchFolder({ file: "" }), "file"));
  await expect(contentOf()).rejects.toMatchObject(failure("unwritable", "HF_HUB_CACHE"));
});

test("stops with the signal's reason", async () => {
  const stop = new AbortController();
  const reason = new Error("enough");
  await hub((_, response) => response.write("half", () => stop.abort(reason)));
  await expect(resolveModelFile("owner/model", "x", { signal: stop.signal })).rejects.toBe(reason);
  expect(cachedFiles()).toEqual([]);
});

test.each([
  ["HF_TOKEN", `${TOKEN}\nmore`],
  ["HF_ENDPOINT", `http://me:${TOKEN}@127.0.0.1`],
])("refuses a bad %s without repeating it", async (name, value) => {
  await hub((_, response) => response.end());
  vi.stubEnv(name, value);
  await expect(contentOf()).rejects.toMatchObject({
    code: "invalid-argument",
    message: expect.not.stringContaining(TOKEN),
  });
});

test.each(["", "../x", "/x", "a\\b"])("refuses %j as a file or a revision", async (name) => {
  await expect(contentOf(name)).rejects.toMatchObject({ code: "invalid-argument" });
  await expect(contentOf("x", name)).rejects.toMatchObject({ code: "invalid-argument" });
});

test("waits out a 429 and a cut connection", async () => {
  const answers: RequestListener[] = [
    (_, r) => r.writeHead(429, { "retry-after": "0" }).end(),
    (_, r) => r.destroy(),
    (_, r) => r.end("at last"),
  ];
  await hub((request, response) => answers.shift()(request, response));
  expect(await contentOf()).toBe("at last");
});

test("goes through the proxy that the environment names, unless NO_PROXY lists the hub", async () => {
  const { url } = await hub((_, response) => response.end("direct"));
  const proxy = await serve((_, response) => response.end("proxied"));
  vi.stubEnv("HTTP_PROXY", proxy.url);
  expect(await contentOf("a.json")).toBe("proxied");
  expect(downloadsIn(proxy.requests)).toEqual([`${url}/owner/model/resolve/main/a.json`]);
  vi.stubEnv("NO_PROXY", "127.0.0.1");
  expect(await contentOf("b.json")).toBe("direct");
});

test("asks a proxy for a tunnel to an HTTPS hub, and blames it without its password", async () => {
  const tunnels: string[] = [];
  const proxy = createServer().on("connect", (request, socket) => {
    tunnels.push(request.url);
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  vi.stubEnv("HF_HUB_OFFLINE", "0");
  vi.stubEnv("HF_ENDPOINT", "https://127.0.0.1:8443");
  vi.stubEnv("HTTPS_PROXY", `http://me:${TOKEN}@127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  const { message } = await contentOf().catch((error) => error);
  expect(message).toMatch(/403.*HTTPS_PROXY names a proxy/);
  expect([message.includes(TOKEN), tunnels]).toEqual([false, ["127.0.0.1:8443"]]);
  vi.stubEnv("HTTPS_PROXY", `me:${TOKEN} @`);
  await expect(contentOf()).rejects.toMatchObject(failure("invalid-argument", "must be URLs"));
});

test.each([
  ["only JSON files", {}, "new"],
  ["a server's weights", { [`snapshots/${COMMIT}/model.safetensors`]: "" }, "old"],
])("follows a branch that has moved from a snapshot with %s", async (_, files, offlineContent) => {
  cacheWith({ [`snapshots/${COMMIT}/config.json`]: "old", ...files });
  await hub((_, response) => response.writeHead(200, { "x-repo-commit": "b".repeat(40) }).end("new"));
  expect([await contentOf(), await contentOf("config.json", COMMIT)]).toEqual(["new", "old"]);
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  expect(await contentOf()).toBe(offlineContent);
});

test("a cached file serves when the hub is down or silent", async () => {
  cacheWith({ [`snapshots/${COMMIT}/config.json`]: "cached" });
  vi.stubEnv("HF_HUB_ETAG_TIMEOUT", "0.1");
  const { close } = await hub(() => undefined);
  expect(await contentOf()).toBe("cached");
  close();
  expect(await contentOf()).toBe("cached");
});
