import { expect, test } from "vitest";
import { compareResults, createResult, mergeResults, parseResult, type ResultDocument } from "./index.js";

const empty = await createResult({ tool: "test" });
const oneCase = {
  name: "a",
  source: "measured",
  complete: true,
  params: {},
  settings: {},
  metrics: {},
  repeats: [],
};

function stored(warnings: object[], fields: object = {}): ResultDocument {
  return { ...empty, cases: [oneCase], warnings, ...fields } as ResultDocument;
}

function severitiesOf({ warnings }: Pick<ResultDocument, "warnings">): Record<string, unknown> {
  return Object.fromEntries(warnings.map(({ code, severity }) => [code, severity]));
}

test.each([
  ["limits-unmet", "failure"],
  ["client-bound", "inconclusive"],
  ["page-cache", "inconclusive"],
  ["few-samples", "note"],
  ["constructor", "note"],
])("an old document's %s warning loads as %s", (code, severity) => {
  const document = stored([{ code, message: "m", extra: 1 }]);
  expect(parseResult(document).warnings).toEqual([{ code, severity, message: "m", extra: 1 }]);
  expect(document.warnings[0]).not.toHaveProperty("severity");
});

test("a stored severity wins over the code", () => {
  const document = stored([
    { code: "buffered", severity: "note", message: "m" },
    { code: "brand-new", severity: "inconclusive", message: "m" },
  ]);
  expect(parseResult(document)).toBe(document);
});

test("an unknown severity is refused, since it would pass for a note", () => {
  const document = stored([{ code: "a", severity: "fatal", message: "m" }]);
  expect(() => parseResult(document)).toThrow("warnings.0.severity");
});

test("merge keeps the severity of each rank's warnings, old or new", async () => {
  const merged = await mergeResults([
    stored([{ code: "buffered", message: "m" }], { rank: 0, worldSize: 2 }),
    stored([{ code: "brand-new", severity: "failure", message: "m" }], { rank: 1, worldSize: 2 }),
  ]);
  expect(severitiesOf(merged)).toEqual({ buffered: "inconclusive", "brand-new": "failure" });
});

test("merge does not hide a warning behind a milder one of the same code", async () => {
  const merged = await mergeResults([
    stored([{ code: "odd", severity: "note", message: "m" }], { rank: 0, worldSize: 2 }),
    stored([{ code: "odd", severity: "inconclusive", message: "m" }], { rank: 1, worldSize: 2 }),
  ]);
  expect(merged.warnings.map(({ severity }) => severity)).toEqual(["note", "inconclusive"]);
});

test("compare keeps the severity of the warnings that it carries over", () => {
  const found = compareResults(
    stored([{ code: "buffered", message: "m" }]),
    stored([{ code: "brand-new", severity: "inconclusive", message: "m" }]),
  );
  expect(severitiesOf(found)).toMatchObject({ buffered: "inconclusive", "brand-new": "inconclusive" });
});

test.each([{ code: "limits-unmet" }, { code: "brand-new", severity: "failure" }])(
  "the failure %j on the new side makes a comparison worse",
  (warning) => {
    const found = compareResults(stored([]), stored([{ ...warning, message: "m" }]));
    expect(found.comparison.verdict).toBe("worse");
    expect(found.warnings.map(({ code }) => code)).toEqual(["new-failure"]);
  },
);
