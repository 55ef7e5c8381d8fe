// A card's facts, its commands and its links.
import { micromark } from "micromark";
import { describe, expect, test } from "vitest";
import { caseWith, documentOf, documentWith } from "../../../../test/documents.js";
import { markdownOf, pageOf } from "../../test/render.js";

const load = "10 requests/s of 3000 tokens in and 300 out; at p95, TTFT within 1000 ms and ITL within 40 ms";

function planOf(name: string, perHour: number) {
  const pool = { replicas: 2, maxRequestRate: 12, layout: { description: "1 × h100" } };
  return {
    name,
    gpu: "h100",
    gpus: 4,
    gpuRange: { low: 3, high: 5 },
    pools: [
      { ...pool, role: "prefill", ttftMs: 600, limit: "TTFT target" },
      { ...pool, role: "decode", itlMs: 21, limit: "KV cache" },
    ],
    cost: { perHour, perMillionTokens: 0.2 },
    curve: [],
  };
}

function deploymentWith(prefill: string, decode: string) {
  const launch = [
    { role: "prefill", command: prefill },
    { role: "decode", command: decode },
  ];
  const deployments = {
    model: "m",
    load,
    percentile: 95,
    plans: [planOf("first", 10), planOf("second", 11)],
    rejected: [],
    commands: { launch, confirm: "bench-serving --base-url URL" },
  };
  return documentOf([], { deployments });
}

const unescaped = (html: string) =>
  html.replace(/<[^>]*>/g, "").replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));

describe("a plan's card", () => {
  test("gives the load, the targets, the GPU and the reasons", async () => {
    const text = await markdownOf(deploymentWith("a", "b"));
    expect(text).toContain(`- Load: 10 requests/s of 3000 tokens in and 300 out
- Targets: At p95, TTFT within 1000 ms and ITL within 40 ms
- GPU: h100
- Why: No plan that meets the targets costs less. The next costs 11 an hour (+10.0%): second.
- Prefill: 2 replicas of 1 × h100. At p95, TTFT 600 ms. Holds up to 12 requests/s, limited by the TTFT target.
- Decode: 2 replicas of 1 × h100. At p95, ITL 21 ms. Holds up to 12 requests/s, limited by the KV cache.`);
  });

  test("keeps each pool's command apart, under its own label", async () => {
    expect(await markdownOf(deploymentWith("serve --prefill", "serve --decode"))).toContain(
      "Start each prefill replica:\n\n```sh\nserve --prefill\n```\n\nStart each decode replica:\n\n```sh\nserve --decode\n```",
    );
  });

  test("of the first release gets its load and targets from its cases", async () => {
    const pool = { replicas: 3, gpus: 3, maxRequestRate: 11 };
    const targets = { percentile: 99, ttftMs: 900, itlMs: 30 };
    const params = { requestRate: 10, isl: 3000, osl: 300, prefixHitRate: 0.5, ...targets };
    const sizing = {
      profileSource: "measured",
      profiles: [{}, {}],
      percentile: 99,
      colocated: pool,
      unreachable: [],
    };
    const text = await markdownOf(documentOf(caseWith({ gpus: [3] }, { params }), { sizing }));
    expect(text).toContain("- Load: 10 requests/s of 3000 tokens in and 300 out, 50% of each prompt cached");
    expect(text).toContain("- Targets: At p99, TTFT within 900 ms and ITL within 30 ms");
  });
});

test.each([
  `serve --template 'two  spaces\nand\ta line' ${"--long ".repeat(500)}`,
  "serve '</pre><img src=x>' && echo '\n```\n# heading'",
])("a command reaches the page and the Markdown unchanged (%#)", async (command) => {
  const document = deploymentWith(command, "b");
  const [, inPage] = /<pre[^>]*>(.*?)<\/pre>/s.exec(await pageOf(document));
  expect(unescaped(inPage)).toBe(command);
  const [, inMarkdown] = /<code[^>]*>(.*?)\n<\/code>/s.exec(micromark(await markdownOf(document)));
  expect(inMarkdown.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&")).toBe(command);
});

test("each flag of a card links to its own result's line, also in a list that is cut short", async () => {
  const warned = (name: string) => {
    const warnings = ["slow-disk", "few-samples"].flatMap((code) =>
      Array.from({ length: 150 }, () => ({ code, severity: "note", message: `${code} of ${name}` })),
    );
    return { ...documentWith({ speed: [1], failed: [1] }, { name }), warnings };
  };
  const rank = (number: number) => ({
    ...documentWith({ speed: [1] }),
    runId: "r",
    rank: number,
    worldSize: 2,
  });
  const page = await pageOf(warned("a"), warned("b"), rank(0), rank(1));
  const links = [...page.matchAll(/<a href="#([^"]+)" class="flag \w+">([^<]+)/g)].map(([, id, text]) => {
    const [, line] = new RegExp(`<li id="${id}">(.*?)</li>`).exec(page);
    return `${text} → ${line}`;
  });
  expect(links.sort()).toEqual([
    "1 failed → 0.json: a (simulated): 1 failed. failed: 1",
    "1 failed → 1.json: b (simulated): 1 failed. failed: 1",
    "few-samples → 0.json: few-samples of a",
    "few-samples → 1.json: few-samples of b",
    "only rank 0 of 2 → 2 of 2 ranks: 3.json; 2.json",
    "only rank 1 of 2 → 2 of 2 ranks: 3.json; 2.json",
    "slow-disk → 0.json: slow-disk of a",
    "slow-disk → 1.json: slow-disk of b",
  ]);
});
