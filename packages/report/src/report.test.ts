import { parse } from "csv-parse/sync";
import { micromark } from "micromark";
import { gfm, gfmHtml } from "micromark-extension-gfm";
import { describe, expect, test } from "vitest";
import { caseWith, documentOf, documentWith } from "../../../test/documents.js";
import { compareResults } from "../../results/src/index.js";
import { documentsWith, hostile } from "../test/hostile.js";
import { renderReport } from "./report.js";

const render = (documents, options = {}) =>
  renderReport(
    documents.map((document, at) => ({ label: `${at}.json`, document })),
    { format: "markdown", ...options },
  );
const statusOf = async (documents) => (await render(documents)).split("\n\n")[2];

describe("the first line", () => {
  const good = documentWith({ time_ms: [10, 10.1, 9.9] });
  const against = (runs) => documentOf([], compareResults(good, documentWith({ time_ms: runs })));

  test.each([
    [[good], "No run failed, and there are no warnings."],
    [[good, documentWith({ failed: [0, 4, 0] })], "1 of 2 results has failures or is incomplete."],
    [[documentWith({ time_ms: [1] }, { complete: false })], "The result has failures or is incomplete."],
    [[against([20, 20.1, 19.9])], "1 comparison found the new version worse."],
    [[against([5, 20, 9])], "No run failed. 1 comparison could not tell."],
    [[{ ...good, rank: 1, worldSize: 2 }], "No run failed. Some ranks are not merged."],
  ])("says what matters (%#)", async (documents, words) => {
    expect(await statusOf(documents)).toBe(`**${words}**`);
  });
});

test("a comparison shows its commands as they were typed, and counts its cases", async () => {
  const [base, next] = [10, 20].map((ms) => documentWith({ time_ms: [ms, ms + 0.1, ms - 0.1] }));
  const labels = { base: "load --url http://old:1", new: "load --url http://new:1" };
  const text = await render([documentOf([], compareResults(base, next, { labels }))]);
  expect(new Set(text.match(/http:[^\s`]+/g))).toEqual(new Set(["http://old:1", "http://new:1"]));
  expect(text).toContain("| **worse** | 1 | 0 |");
});

test("a case with failures, or from another source, is not the best one", async () => {
  const cases = [
    caseWith({ speed: [10] }, { name: "a" }),
    caseWith({ speed: [20] }, { name: "b" }),
    caseWith({ speed: [30], failed: [1] }, { name: "c" }),
    caseWith({ speed: [40] }, { name: "d", source: "estimated" }),
  ];
  const text = await render([documentOf(cases)]);
  expect(text).toContain("### Speed is highest at b\n\ndemo · 0.json (simulated)");
  expect(text).toContain("leaving out 1 failed or incomplete and 1 of another kind");
});

test("history sets the newest run against the clean ones before it, in any order of files", async () => {
  const runs = [{ speed: [100] }, { speed: [110] }, { speed: [5], failed: [1] }, { speed: [84] }].map(
    (each) => documentWith(each),
  );
  const text = await render([runs[3], runs[0], runs[2], runs[1], runs[0]], { detail: 1 });
  expect(text).toMatch(/\| Speed .* \| 84 \| 104\.9 \| -19\.9% \| 4 \|/);
  expect(text).toMatch(/2\.json: only \(simulated\): 1 failed/);
});

test("doctor's checks are listed with their fixes", async () => {
  const checks = [{ name: "wasm", status: "broken", detail: "it crashed", fix: "reinstall" }];
  const text = await render([documentOf([], { checks })]);
  expect(text).toContain("### Broken: wasm");
  expect(text).toContain("| wasm | **broken** | it crashed | reinstall |");
});

test("a tool's own field that is damaged is named, and the rest is shown", async () => {
  const text = await render([{ ...documentWith({ speed: [7] }), tuning: { flag: 1 } }]);
  expect(text).toContain("It is damaged at tuning.flag");
  expect(text).toContain("Speed: **7**");
});

test("the CSV has every value at full precision, with its source and the case's failures", async () => {
  const text = await render([documentWith({ time_ms: [1 / 3, 1], failed: [0, 4] })], { format: "csv" });
  expect(parse(text, { columns: true })).toMatchObject([
    {
      kind: "metric",
      name: "time_ms",
      value: `${2 / 3}`,
      min: `${1 / 3}`,
      source: "simulated",
      failures: "4",
    },
    { kind: "metric", name: "failed", value: "4" },
    { kind: "problem" },
  ]);
});

describe.each(hostile)("%j stays text", (text) => {
  test("in Markdown", async () => {
    const tagsOf = async (words) => {
      const markdown = await render(documentsWith(words), { title: words });
      const html = micromark(markdown, {
        allowDangerousHtml: true,
        extensions: [gfm()],
        htmlExtensions: [gfmHtml()],
      });
      return html.match(/<(?!\/?code>)[^>]*>/g);
    };
    expect(await tagsOf(text)).toEqual(await tagsOf("plain"));
  });

  test("in a spreadsheet", async () => {
    const csv = await render(documentsWith(text), { format: "csv" });
    const plain = parse(await render(documentsWith("plain"), { format: "csv" }));
    expect(parse(csv)).toHaveLength(plain.length);
    // In some locales a semicolon ends a cell.
    const cells = [...parse(csv).flat(), ...csv.split(/[;\n]/)];
    expect(cells.filter((cell) => /^[\s"]*[-=+@]/.test(cell) && Number.isNaN(Number(cell)))).toEqual([]);
  });
});

test.each([
  [[], {}, "no-results"],
  [[documentWith({ a: [1] })], { format: "pdf" }, "invalid-option"],
  [[documentWith({ a: [1] })], { detail: 101 }, "invalid-option"],
])("bad input is refused (%#)", async (documents, options, code) => {
  await expect(render(documents, options)).rejects.toMatchObject({ code });
});
