import { existsSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type SimulatorOptions, startSimulator } from "@llmkit/simulator";
import { describe, expect, onTestFinished, test } from "vitest";
import { only, project, tinyLoad } from "../../../test/harness.js";
import { acceptRecording, diffRecordings, formatReport } from "../../index.js";

type Edit = (path: string, body: string) => string;

/** A simulator with two tiers. `edit` changes what it says. */
async function serve(options: SimulatorOptions = {}, edit?: Edit): Promise<{ baseUrl: string }> {
  const tiers = { kvTokens: 4096, hostKvTokens: 16_384 };
  const simulator = await startSimulator({ ttftMs: 0, tpotMs: 0, ...tiers, ...options });
  onTestFinished(() => simulator.close());
  if (!edit) return { baseUrl: simulator.url };
  const proxy = createServer(async (request, response) => {
    const { url = "", method } = request;
    const body = method === "POST" ? await text(request) : undefined;
    const reply = await fetch(simulator.url + url, { method, body });
    const contentType = reply.headers.get("content-type") ?? "text/plain";
    response.writeHead(reply.status, { "content-type": contentType, "llmkit-simulated": "1" });
    response.end(edit(url, await reply.text()));
  });
  await new Promise<void>((resolve) => proxy.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void proxy.close());
  return { baseUrl: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` };
}

const suite = (settings = {}, more = {}) =>
  project({ ...only("kv-restore"), probes: { "kv-restore": { questions: 4, ...settings } }, ...more });
const limitsOf = ({ limits }) => limits.map(({ message }) => message);
const corrupt: SimulatorOptions = { faults: [{ kind: "corrupt-restore" }] };

const hideTier: Edit = (_, body) => body.replace(/"cached_tokens_details":\{.*?\},/, "");
const hidePool: Edit = (path, body) => hideTier(path, body).replace("max_total_num_tokens", "other");

test.each(["fixed", "batching"] as const)(
  "a sound tier passes, again and again, with %s timing",
  async (timing) => {
    const speed = { ttftMs: undefined, tpotMs: undefined, prefillMsPerToken: 0, decodeBaseMs: 0 };
    const server = await serve(timing === "batching" ? { timing, ...speed } : {});
    const { record, check, read } = suite();
    expect(await record(server)).toMatchObject({ verdict: "passed", isBaseline: true, checked: 3 });
    const rows = read("out-s/kv-restore.txt")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const summary = rows.pop();
    expect(rows.map(({ difference }) => difference)).toEqual(["none", "none", "none", "none"]);
    expect(summary.lower_tier_tokens).toBeGreaterThan(summary.prompt_tokens - 17);
    expect(summary.eviction.tokens).toBeGreaterThan(4096);
    expect(await check(server)).toMatchObject({ verdict: "passed", files: [{ status: "match" }] });
  },
);

test("corrupt pages fail a first run, which cannot become the baseline", async () => {
  const { record, options, path } = suite();
  const report = await record(await serve(corrupt));
  expect([report.verdict, existsSync(path("out-s"))]).toEqual(["failed", false]);
  expect(formatReport(report)).toMatch(
    /limit: kv-restore.txt: same output is false, but must be true \(4 of 4 replies changed after the eviction; about line 1, ".+" became ".+"\)/,
  );
  await expect(acceptRecording({ workDir: options.workDir })).rejects.toThrow("same output is false");
});

test("corrupt pages fail a check, and a later diff of the two recordings", async () => {
  const { record, check, path } = suite();
  await record(await serve());
  const report = await check(await serve(corrupt));
  expect(limitsOf(report)).toEqual([expect.stringContaining("same output is false")]);
  expect(formatReport(report, "junit")).toContain('name="kv-restore.txt: same output"');
  expect((await diffRecordings(path("out-s"), path("new-s"))).limits).toEqual(report.limits);
});

test.each([
  ["no second tier", { hostKvTokens: 0 }],
  ["one that is no larger than the first", { hostKvTokens: 4096 }],
  ["no cache at all", { hostKvTokens: 0, prefixCache: false }],
])("with %s, the reply did not come from the cache", async (_, options) => {
  const report = await suite().record(await serve(options));
  expect(limitsOf(report)).toEqual([expect.stringContaining("did not come from the cache: 0 of")]);
});

test("a rule can expect the miss", async () => {
  const { record } = suite({}, { facts: [{ fact: "from cache", equals: false }] });
  expect((await record(await serve({ hostKvTokens: 0 }))).verdict).toBe("passed");
  expect(limitsOf(await record(await serve()))).toEqual([expect.stringContaining("true, but must be false")]);
});

test("where the server names no tier, the size of its pool proves the eviction", async () => {
  expect((await suite().record(await serve({}, hideTier))).verdict).toBe("passed");
  expect((await suite().record(await serve(corrupt, hideTier))).verdict).toBe("failed");
});

test("where it states no size either, the suite can vouch for the eviction", async () => {
  const vouching = () => suite({ "evict-tokens": 5000 }, { facts: [{ fact: "evicted", ignore: true }] });
  expect((await vouching().record(await serve({}, hidePool))).verdict).toBe("passed");
  expect((await vouching().record(await serve(corrupt, hidePool))).verdict).toBe("failed");
});

describe("it cannot tell, though restored pages would be corrupt,", () => {
  const little = { "evict-tokens": 1 };
  const withText =
    (make: () => string): Edit =>
    (_, body) =>
      body.replace(/"text":".*?"/, `"text":"${make()}"`);
  let replies = 0;
  const cases: [string, object, Edit | undefined, RegExp][] = [
    [
      "if the prompt stayed in the first tier",
      little,
      undefined,
      /\(evicted\): \d+ of its tokens were still in/,
    ],
    [
      "if too little was sent",
      little,
      hideTier,
      /\(evicted\): only \d+ tokens followed it into a pool of 4096/,
    ],
    ["without the pool's size", {}, hidePool, /\(evicted\): the server does not state the size/],
    [
      "without cached tokens",
      {},
      (_, body) => body.replace(/"cached_tokens":\d+,/, ""),
      /\(evicted, from cache, same output\): the server reports no cached tokens$/,
    ],
    [
      "if the replies ignore the prompt",
      {},
      withText(() => "yes"),
      /\(same output\): .*without the long prompt/,
    ],
    [
      "if the replies always vary",
      {},
      withText(() => `${replies++}`),
      /\(same output\): .*vary without an eviction/,
    ],
    [
      "if a request cannot choose its rank",
      {},
      (_, body) => body.replace('"dp_size":1', '"dp_size":2'),
      /each of the 2 data-parallel ranks/,
    ],
  ];

  test.each(cases)("%s", async (_, settings, edit, reason) => {
    const server = await serve(corrupt, edit);
    const { record, path } = suite(settings);
    const first = await record(server);
    expect([first.verdict, existsSync(path("out-s"))]).toEqual(["inconclusive", false]);
    expect(first.reason).toMatch(reason);
    expect(formatReport(first)).toContain("0 of 1 experiments passed");

    // A baseline that passed makes it neither a pass nor drift.
    const sound = suite();
    await sound.record(await serve());
    sound.edit({ ...only("kv-restore"), probes: { "kv-restore": { questions: 4, ...settings } } });
    expect((await sound.check(server)).verdict).toBe("inconclusive");
  });
});

test("where every hit is restored, two equal replies prove nothing", async () => {
  const noFirstTier: Edit = (_, body) => body.replace(/"device":(\d+),"host":0/, '"device":0,"host":$1');
  const report = await suite().record(await serve({}, noFirstTier));
  expect(report.reason).toContain("the replies to compare with were restored too");
});

test("a server that calls a new prompt cached is not believed", async () => {
  const boast: Edit = (_, body) => body.replace(/"cached_tokens":\d+/, '"cached_tokens":2000');
  const report = await suite().record(await serve({ hostKvTokens: 0 }, boast));
  expect(report.reason).toContain("2000 cached tokens for a prompt that was new");
});

test("a suite's own load of the same name is still that load", async () => {
  const { record, read } = project({ ...only("kv-restore"), loads: { "kv-restore": tinyLoad } });
  await record(await serve());
  expect(read("out-s/kv-restore.txt")).toContain("Successful requests");
});

test("a simulated run gives the server a second tier", async () => {
  const { record } = suite({}, { flags: "--max-total-tokens 8192" });
  expect(await record({ simulate: true })).toMatchObject({ verdict: "passed", checked: 3 });
});
