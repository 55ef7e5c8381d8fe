import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { resolveModelFile } from "./index.js";

const COMMIT = "a".repeat(40);
const TOKEN = "hf_example";
let home: string;

beforeEach(() => {
  for (const name of Object.keys(process.env))
    if (/^(HF|HUGGINGFACE)_/.test(name)) vi.stubEnv(name, undefined);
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
  expect(requests.map((request) => request.url)).toEqual([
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

test.each<[string, RequestListener, string, string]>([
  ["a refusal", (_, r) => r.writeHead(401).end(), "access-denied", "set HF_TOKEN"],
  [
    "no file",
    (_, r) => r.writeHead(404, { "x-error-code": "EntryNotFound" }).end(),
    "not-found",
    "has no config",
  ],
  ["a fault", (_, r) => r.writeHead(503).end(), "download-failed", "HTTP 503"],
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
  const [stop, reason] = [new AbortController(), new Error("enough")];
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
