import { expect, test } from "vitest";
import { dealJobs, rankPath, shareOf } from "./share.js";
import { Timeline } from "./timeline.js";

test.each([undefined, 3, 7, 100])("deals each job once over %s slots, as many as it counts", (slots) => {
  const jobs = [...Array(23).keys()];
  const hands = [0, 1, 2].map((rank) => dealJobs({ rank, size: 3 }, slots));
  expect(hands.flatMap(({ takes }) => jobs.filter(takes)).sort((a, b) => a - b)).toEqual(jobs);
  for (const { takes, countIn } of hands) expect(countIn(23)).toBe(jobs.filter(takes).length);
});

test("a rank with more slots gets more jobs", () => {
  expect([0, 1].map((rank) => shareOf(3, { rank, size: 2 }))).toEqual([2, 1]);
  expect([0, 1].map((rank) => dealJobs({ rank, size: 2 }, 3).countIn(30))).toEqual([20, 10]);
});

test.each([
  ["out/run.json", "out/run.rank3.json"],
  ["a.b/run", "a.b/run.rank3"],
  ["out/{rank}/run.json", "out/3/run.json"],
  ["/dev/shm/run.json", "/dev/shm/run.rank3.json"],
  ["/dev/stdout", "/dev/stdout"],
])("%s becomes %s", (path, own) => {
  expect(rankPath(path, 3)).toBe(own);
});

test("a timeline keeps work where it was done as its steps grow", () => {
  const timeline = new Timeline();
  timeline.add(8, 0, 8);
  timeline.add(5, 1000);
  const { stepS, amounts } = timeline.toSteps();
  expect(stepS).toBe(0.004);
  expect([...amounts.entries()].filter(([, amount]) => amount > 0)).toEqual([
    [0, 4],
    [1, 4],
    [250, 5],
  ]);
});
