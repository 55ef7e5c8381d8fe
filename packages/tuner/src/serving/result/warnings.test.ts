import { expect, test } from "vitest";
import { confirmationOf } from "../search/confirm.js";
import { servingWarnings } from "./warnings.js";

test.each([
  // The difference is at most 1.9 requests a second here, but the interval of the share reaches +239%.
  [[21.47, 24.67], [23.82, 27.75], ["gain-unresolved"]],
  [[25, 25.1], [25.1, 25.1], []],
])("scores of %j against the defaults' %j warn of %j", (bestScores, defaultsScores, codes) => {
  const pairs = bestScores.map((score, index) => ({
    best: { score },
    defaults: { score: defaultsScores[index] },
  }));
  const confirmation = confirmationOf(pairs, { first: 2, last: 2 });
  const tuning = { answer: { verdict: "no-better" }, best: {}, confirmation };
  const warnings = servingWarnings({ job: {}, tuning, findings: [], sides: { defaults: [], best: [] } });
  expect(warnings.map(({ code }) => code)).toEqual(codes);
});
