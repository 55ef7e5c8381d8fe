import { describe, expect, test } from "vitest";
import { alarmRate } from "../../test/alarm-rate.js";
import { testNewest } from "./departure.js";

test("steady noise raises no alarm, and a doubling does", () => {
  expect(alarmRate({ trials: 40 })).toBe(0);
  expect(alarmRate({ trials: 40, factor: 2 })).toBe(1);
});

describe("the baseline", () => {
  const steady = [100, 101, 99, 100, 102, 98, 100, 101, 99, 100];
  const lastOf = (values: number[]) => testNewest(values.slice(0, -1), values.at(-1));

  test("leaves out the first nights of a regression", () => {
    expect(lastOf([...steady, 200, 201, 199])).toMatchObject({
      baseline: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9],
      departure: { direction: "up", since: 10 },
    });
  });

  test("leaves out one bad night, which would hide the next", () => {
    expect(lastOf([...steady, 300, 100, 101, 130]).departure).toMatchObject({ direction: "up", since: 13 });
  });

  test("excuses a slow night of a kind that came and went before, but not two in a row", () => {
    const spiky = [...steady, 130, 100, 101, 131, 99, 100];
    expect(lastOf([...spiky, 130]).departure).toBeUndefined();
    expect(lastOf([...spiky, 130, 130]).departure).toMatchObject({ since: 16 });
    expect(lastOf([...spiky, 200]).departure).toMatchObject({ since: 16 });
  });

  test("moves to a level that has lasted ten runs", () => {
    const doubled = steady.map((value) => 2 * value);
    expect(lastOf([...steady, ...doubled]).departure).toBeDefined();
    expect(lastOf([...steady, ...doubled, 200]).departure).toBeUndefined();
  });

  test("recovers from a first run that was cold", () => {
    expect(lastOf([500, ...steady.slice(0, 5)]).departure).toBeUndefined();
    expect(lastOf([500, ...steady.slice(0, 5), 200]).departure.pValue).toBeLessThan(1e-4);
  });

  test("may have no noise at all, or be zero", () => {
    expect(lastOf([100, 100, 100, 100, 97]).departure).toBeUndefined();
    expect(lastOf([100, 100, 100, 100, 0]).departure).toMatchObject({ direction: "down", pValue: 0 });
    expect(lastOf([0, 0, 0, 0, 0]).departure).toBeUndefined();
    expect(lastOf([0, 0, 0, 0, 3]).departure).toMatchObject({ direction: "up", pValue: 0 });
  });
});
