import { expect, test } from "vitest";
import { caseWarnings } from "./case-warnings.js";

test.each([
  [0.5, []],
  [0.95, ["client-bound"]],
])("an event loop busy %d of the time warns of %o", (utilization, codes) => {
  const tallies = [{ completed: 10, failed: 0 }];
  expect(caseWarnings({ tallies, verified: true, utilization }).map(({ code }) => code)).toEqual(codes);
});
