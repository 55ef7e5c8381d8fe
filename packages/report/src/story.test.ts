// The first line, the cards and the tables must tell one story, in every format.
import { compareResults, type ResultDocument } from "@llmkit/results";
import { parse } from "csv-parse/sync";
import { describe, expect, test } from "vitest";
import { caseWith, documentOf, documentWith } from "../../../test/documents.js";
import { renderReport } from "./report.js";

const render = (documents: ResultDocument[], options = {}) =>
  renderReport(
    documents.map((document, at) => ({ label: `${at}.json`, document })),
    { format: "markdown", ...options },
  );

/** What a reader of the page sees first, and the CSV's rows. */
async function storyOf(documents: ResultDocument[], options = {}) {
  const page = await render(documents, { ...options, format: "html" });
  const [, tone, status] = /<p class="status (\w+)">(.*?)<\/p>/.exec(page);
  const cards = [
    ...page.matchAll(/<article class="answer edge-(\w+)">.*?<h3>(.*?)<\/h3>(.*?)<\/article>/g),
  ].map(([, tone, title, rest]) => ({ tone, title, firstTile: /<dt>(.*?)<\/dt>/.exec(rest)?.[1] }));
  const rows = parse(await render(documents, { format: "csv" }), { columns: true });
  const history = rows.filter(({ kind }) => kind === "history");
  return { tone, status, cards, rows, history, markdown: await render(documents, options) };
}

const repeats = (value: number) => [value, value * 1.002, value * 0.998];
const night = (ms: number, settings = {}, fields = {}) =>
  documentOf(caseWith({ ttft_ms: [ms] }, { settings }), fields);
const steady = (settings = {}, fields = {}) =>
  Array.from({ length: 14 }, (_, at) => night(100 + (at % 3), settings, fields));
const compared = (base: ResultDocument, next: ResultDocument) => documentOf([], compareResults(base, next));
const timed = (ms: number) => documentWith({ ttft_ms: repeats(ms) });

describe("unlike runs", () => {
  test.each(["model", "backend", "engine", "method", "gpu", "datasetFingerprint"])(
    "with another %s have no common history",
    async (fact) => {
      const { tone, history, markdown } = await storyOf([
        night(20, { [fact]: "a" }),
        night(250, { [fact]: "b" }),
      ]);
      expect([tone, history]).toEqual(["good", []]);
      const words = fact.replace("Fingerprint", " fingerprint");
      expect(markdown).toContain(`| ${words}=a | 0.json | 1 |`);
      expect(markdown).toContain(`demo · 1.json · ${words}=b`);
    },
  );

  test("are each drawn when there are many", async () => {
    const { cards } = await storyOf([...steady({ model: "a" }), ...steady({ model: "b" })]);
    expect(cards).toHaveLength(2);
  });

  test("do not include an older result that lacks a fingerprint", async () => {
    const { history } = await storyOf([night(100), night(101, { datasetFingerprint: "abc" })]);
    expect(history).toMatchObject([{ base: "100", value: "101", message: "" }]);
  });

  test("on two servers that take turns have a history each", async () => {
    const runs = Array.from({ length: 16 }, (_, at) =>
      night(at % 2 ? 300 : 100, { url: `http://h${at % 2}` }),
    );
    const { tone, history, cards } = await storyOf(runs);
    expect([tone, cards.length]).toEqual(["good", 2]);
    expect(history).toMatchObject([
      { setup: "url=http://h0", change: "0" },
      { setup: "url=http://h1", change: "0" },
    ]);
  });

  test("on a machine that replaced another have the difference named beside the change", async () => {
    const runs = [
      ...steady({}, { environment: { cpu: "old" } }),
      night(200, {}, { environment: { cpu: "new" } }),
    ];
    const { status, history, markdown } = await storyOf(runs);
    expect(status).toMatch(/TTFT \+98\.\d%, with another cpu/);
    expect(markdown).toContain("(worse; with another cpu)");
    expect(history[0].message).toBe("cpu was old and is new");
  });

  test("are told apart by their metadata, unless that is a version", async () => {
    const nights = (key: string) =>
      ["a", "b", "c"].map((value) => night(100, { metadata: { [key]: value } }));
    const deployments = await storyOf(nights("deployment"));
    expect(deployments.history).toEqual([]);
    expect(deployments.markdown).toContain("2.json · metadata=deployment:c");
    const commits = await storyOf(nights("git_commit"));
    expect(commits.history).toMatchObject([{ repeats: "2", message: "metadata.git_commit was b and is c" }]);
  });

  test("in one file do not lie on one line", async () => {
    const cases = ["a", "b"].flatMap((model, at) =>
      [1, 4].map((size) => caseWith({ speed: [size] }, { params: { size: size + at }, settings: { model } })),
    );
    const page = await render([documentOf(cases)], { format: "html" });
    expect(page.match(/<\/i>model=\w/g)).toEqual(["</i>model=a", "</i>model=b"]);
  });
});

describe("with more results than are drawn", () => {
  test("a worse comparison is drawn above a newer one that is the same", async () => {
    const documents = [compared(timed(10), timed(20)), ...steady(), compared(timed(10), timed(10))];
    const { tone, cards, markdown } = await storyOf(documents);
    expect(tone).toBe("bad");
    expect(cards[0]).toMatchObject({ tone: "bad", title: "The new version is worse: TTFT +100.0%" });
    expect(cards[1].tone).toBe("good");
    expect(markdown).toContain("| TTFT (ms) | **worse** |");
  });

  test("every bad verdict is named with its reason, whatever the detail", async () => {
    const worse = Array.from({ length: 30 }, (_, at) => compared(timed(100), timed(200 + at)));
    const { markdown } = await storyOf([...worse, compared(timed(10), timed(10))], { detail: 1 });
    for (let at = 0; at < 30; at++) expect(markdown).toContain(`worse: TTFT +${100 + at}.0%`);
  });

  test("failed runs do not crowd out a verdict or the newest run", async () => {
    const failed = Array.from({ length: 5 }, () => documentWith({ ttft_ms: [1], failed: [1] }));
    const open = compared(night(10), night(20));
    const documents = [
      compared(timed(10), timed(20)),
      open,
      ...failed,
      night(1),
      compared(timed(1), timed(1)),
    ];
    const { cards, markdown } = await storyOf(documents, { detail: 2 });
    expect(cards.map(({ tone }) => tone)).toEqual(["bad", "bad", "good", "plain"]);
    expect(markdown).toMatch(/1\.json \| .* \| Not checked/);
  });
});

describe("a run that leaves a steady history", () => {
  test("turns the first line red, and has the first card", async () => {
    const { tone, status, cards, history } = await storyOf([...steady(), night(202)]);
    expect([tone, status]).toEqual(["bad", "14.json is worse than its history: TTFT +100.0%."]);
    expect(cards[0]).toMatchObject({ tone: "bad", firstTile: "TTFT" });
    expect(history).toMatchObject([{ file: "14.json", verdict: "worse" }]);
  });

  test("is found when every run has a new port", async () => {
    const runs = Array.from({ length: 15 }, (_, at) => night(at < 14 ? 100 : 200, { url: `http://h:${at}` }));
    const { status, cards } = await storyOf(runs);
    expect([status, cards.length]).toEqual([
      "14.json is worse than its history: TTFT +100.0%, with another url.",
      2,
    ]);
  });

  test("is still found on its third night", async () => {
    const { tone, markdown } = await storyOf([...steady(), night(200), night(201), night(202)]);
    expect(tone).toBe("bad");
    expect(markdown).toContain("for 3 runs, since 14.json");
  });

  test("for the better is pointed out, and is no failure", async () => {
    const { tone, status } = await storyOf([...steady(), night(50.5)]);
    expect([tone, status]).toEqual([
      "good",
      expect.stringContaining("is better than its history: TTFT -50.0%"),
    ]);
  });

  test("is a doubt where the history is one run", async () => {
    const { tone, status } = await storyOf([night(100), night(200)]);
    expect([tone, status]).toEqual([
      "warn",
      "No run failed. 1.json may be worse than its history: TTFT +100.0%.",
    ]);
  });

  test("only in its tail is found too", async () => {
    const runs = Array.from({ length: 15 }, (_, at) => {
      const each = caseWith({ ttft_p50_ms: [100], ttft_p99_ms: [at < 14 ? 120 + (at % 3) : 1300] });
      each.metrics.ttft_p99_ms.primary = false;
      return documentOf(each);
    });
    expect((await storyOf(runs)).status).toContain("worse than its history: TTFT p99");
    expect((await storyOf(runs.slice(0, 14))).history).toMatchObject([{ name: "ttft_p50_ms" }]);
  });
});

const served = (ms: number, tokens: number) => {
  const runs = { ttft_ms: repeats(ms), completed: [100, 100, 100], output_tokens: repeats(100 * tokens) };
  const each = caseWith(runs, { params: { ignoreEos: true, randomRangeRatio: 1 } });
  each.metrics.output_tokens = { ...each.metrics.output_tokens, primary: false, better: undefined };
  return documentOf(each);
};

test("a run that cuts its replies short gets no change of speed, and one such night leaves no trace", async () => {
  const runs = [served(100, 80), served(101, 80), served(100, 80), served(12, 10)];
  const cut = await storyOf(runs);
  expect([cut.tone, cut.status]).toEqual(["bad", "3.json cuts its replies short."]);
  expect(cut.history).toMatchObject([{ change: "", verdict: "different-work" }]);
  const mended = await storyOf([...runs, served(100, 80)]);
  expect([mended.tone, mended.history[0].repeats]).toEqual(["good", "3"]);
});

describe("the reason for a verdict leads", () => {
  const gains = (ms: number) => ({
    a_ms: repeats(ms),
    b_ms: repeats(ms),
    c_ms: repeats(ms),
    d_ms: repeats(ms),
  });

  test("a loss among greater gains", async () => {
    const base = documentWith({ ...gains(100), tpot_ms: repeats(10) });
    const { cards, rows, markdown } = await storyOf([
      compared(base, documentWith({ ...gains(20), tpot_ms: repeats(12) })),
    ]);
    expect(cards).toEqual([
      { tone: "bad", title: "The new version is worse: TPOT +20.0%", firstTile: "TPOT" },
    ]);
    expect(rows[0]).toMatchObject({
      kind: "verdict",
      name: "failed",
      message: expect.stringContaining("TPOT"),
    });
    expect(markdown).toMatch(/---: \|\n\| only \| TPOT/);
  });

  test("failures, beside gains", async () => {
    const completed = [1000, 1000, 1000];
    const base = documentWith({ ...gains(100), completed, failed: [0, 0, 0] });
    const { cards } = await storyOf([
      compared(base, documentWith({ ...gains(20), completed, failed: [0, 2, 0] })),
    ]);
    expect(cards).toMatchObject([
      { title: "The new version is worse: 2 failed, against 0 in the base", firstTile: "Failed" },
    ]);
  });

  test("a run that broke", async () => {
    const broken = { ...timed(5), error: { code: "crashed", message: "the server went away" } };
    const { cards } = await storyOf([compared(timed(10), broken)]);
    expect(cards[0].title).toMatch(/^The new version is worse: .*the server went away/);
  });

  test("replies that were cut short", async () => {
    const { cards, markdown } = await storyOf([compared(served(100, 80), served(12, 10))]);
    expect(cards).toMatchObject([
      { title: expect.stringContaining("cuts its replies short"), firstTile: "Replies" },
    ]);
    expect(markdown).not.toMatch(/-88|better/);
  });

  test("a gate that more repeats cannot settle asks for none", async () => {
    const { cards, markdown } = await storyOf([
      compared(documentWith({ ttft_ms: [9], tpot_ms: [1] }), night(9)),
    ]);
    expect(cards).toMatchObject([{ tone: "warn", title: "Not checked: only one side has tpot_ms" }]);
    expect(markdown).not.toContain("would settle it");
  });

  test("a gate that checked nothing is amber, and says what would settle it", async () => {
    const { tone, cards, rows, markdown } = await storyOf([compared(night(100), night(99))]);
    expect([tone, cards[0].tone, rows[0].name]).toEqual(["warn", "warn", "unchecked"]);
    expect(cards[0].title).toBe("Not checked: a regression of 25% is not ruled out");
    expect(markdown).toContain("About 3 repeats a side would settle it");
  });
});

test("Comparisons and History give one figure for the same two runs", async () => {
  const base = documentWith({ speed: [100, 104, 60] });
  const next = documentWith({ speed: [70, 75, 72] });
  const { rows, markdown } = await storyOf([base, next, compared(base, next)]);
  const [inComparison, inHistory] = ["change", "history"].map((kind) =>
    rows.find((row) => row.kind === kind),
  );
  expect(inHistory).toMatchObject({
    base: inComparison.base,
    value: inComparison.value,
    change: inComparison.change,
  });
  expect(markdown.match(/\| -15\.4%/g)).toHaveLength(2);
});

test("a history of two runs does not second-guess their comparison", async () => {
  const runs = [timed(10), timed(20)];
  const { cards, history } = await storyOf([...runs, compared(runs[0], runs[1])]);
  expect(cards.map(({ tone }) => tone)).toEqual(["bad", "plain", "plain"]);
  expect(history).toMatchObject([{ verdict: "" }]);
});

test("an older comparison's interval does not pass -100%", async () => {
  const document = compared(timed(10), timed(10));
  Object.assign(document.comparison.cases[0].metrics[0], { low: -1.844, high: 3.677 });
  const { rows, markdown } = await storyOf([document]);
  expect(markdown).toContain("-100.0% to +367.7%");
  expect(rows.find(({ kind }) => kind === "change").change_low).toBe("-1");
});

const capture = { inconclusive: true, files: [], failures: [], limits: [] };

test.each([
  ["a broken installation", { checks: [{ name: "wasm", status: "broken", detail: "" }] }, "bad"],
  ["a tuning without an answer", { tuning: { flag: "--n", trials: [] } }, "bad"],
  ["a skipped check", { capture: { ...capture, verdict: "skipped" } }, "warn"],
  ["a check that could not compare everything", { capture: { ...capture, verdict: "passed" } }, "warn"],
  ["a result without cases", {}, "warn"],
])("the first line has the colour of the card of %s", async (_, fields, expected) => {
  const { tone, status, cards } = await storyOf([
    documentOf([], fields),
    ...steady(),
    documentOf(caseWith({ a: [1] })),
  ]);
  expect([tone, cards[0].tone]).toEqual([expected, expected]);
  expect(status).toContain(cards[0].title);
});

test.each(["html", "markdown", "csv"])("secrets that a result holds do not reach the %s", async (format) => {
  const secret = "Zq81SECRETx7Lw";
  const settings = { url: `http://me@corp:${secret}@host/v1`, extraRequestBody: { accessToken: secret } };
  const runs = [night(10, settings), night(20, { url: "http://other/v1" })];
  const labels = { base: `load --header Cookie=${secret}`, new: `sh -c 'load --api-key ${secret}'` };
  const verdict = documentOf([], {
    ...compareResults(runs[0], runs[1], { labels }),
    error: { code: "failed", message: `the server refused ${secret}` },
  });
  const text = await render([...runs, verdict], { format });
  expect(text).toContain("the server refused");
  expect(text).not.toContain(secret);
});

describe("a plan", () => {
  const planOn = (gpus: number, prefill: string, decode: string, unlike: string[] = []) => {
    const pool = { replicas: gpus / 2, gpus: gpus / 2, maxRequestRate: 1 };
    const sizing = {
      percentile: 99,
      profileSource: "estimated",
      profiles: [{ hardware: prefill }, { hardware: decode }],
      separate: { prefill: pool, decode: pool, gpus },
      maxBatch: 4,
      unlike,
      unreachable: [],
    };
    return documentOf(caseWith({ gpus: [gpus] }), { sizing });
  };

  test("shows each pool's hardware, its batch limit, and why it has no co-located answer", async () => {
    const markdown = await render([planOn(8, "1 × a100", "1 × h200", ["the GPU differs"])]);
    expect(markdown).toContain("- GPU: Prefill: 1 × a100 · Decode: 1 × h200");
    expect(markdown).toContain("No co-located answer, since the GPU differs");
    expect(markdown).toContain("A replica decodes at most 4 requests at once");
  });

  test("has no common history with one for other hardware", async () => {
    const { history } = await storyOf([planOn(8, "a100", "a100"), planOn(2, "h200", "h200")]);
    expect(history).toEqual([]);
  });
});

test("a profile's card gives the running limit that its sweep found", async () => {
  const profile = { maxRunningRequests: 4, foundRunningLimit: true };
  const markdown = await render([documentOf(caseWith({ itl_ms: [5] }), { profile })]);
  expect(markdown).toContain("at most 4 requests at once, as its token times show");
});
