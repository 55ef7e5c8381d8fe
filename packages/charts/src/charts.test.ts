import { expect, test } from "vitest";
import { ChartError, drawPlotArea, lineChart, surfaceChart, surfaceMesh, toPng } from "./index.js";

const labels = { x: "across", y: "deep", z: "high" };
const points = [
  [0, 0, 1],
  [10, 0, 2],
  [0, 100, 3],
  [10, 100, 4000],
].map(([x, y, z]) => ({ x, y, z }));
const meanHeight = (corners) => corners.reduce((sum, [, , z]) => sum + z, 0) / corners.length;
const dotsIn = (svg) =>
  Array.from(svg.matchAll(/<circle cx="([\d.]+)" cy="([\d.]+)"/g), ([, x, y]) => [Number(x), Number(y)]);

test("a point stands where its axes' ticks say", () => {
  const svg = lineChart({
    title: "t",
    labels,
    points: [
      { x: 100, y: 2000 },
      { x: 50, y: 0 },
    ],
  });
  const tick = (label) =>
    new RegExp(`x="([-\\d.]+)" y="([\\d.]+)"[^>]*>${label}<`).exec(svg).slice(1).map(Number);
  const [left, right] = dotsIn(svg);
  expect([right[0], right[1], left[0]]).toEqual([
    tick("100")[0],
    tick("2,000")[1],
    (tick("40")[0] + tick("60")[0]) / 2,
  ]);
});

test("a plot area without a size is drawn in percent, and with one in pixels", () => {
  const scale = { place: (value) => value, ticks: [] };
  const series = [{ className: "a", lines: [[{ x: 25, y: 10, hint: "<b>" }]], hasDots: true }];
  const area = { xScale: scale, yScale: scale, series };
  expect(drawPlotArea(area)).toContain('cx="25%" cy="90%" r="4"><title>&#60;b&#62;</title>');
  expect(drawPlotArea({ ...area, size: { width: 200, height: 50 } })).toContain(
    'd="M50,45"/><circle cx="50" cy="45"',
  );
});

test("a surface has its points and labels, and its peak is at the back whichever way it rises", () => {
  const svg = surfaceChart({ title: "t", labels, points });
  expect([
    svg.includes("<polygon"),
    Object.values(labels).every((label) => svg.includes(`>${label}<`)),
  ]).toEqual([true, true]);
  const mirrored = surfaceChart({
    title: "t",
    labels,
    points: points.map((point) => ({ ...point, y: 100 - point.y })),
  });
  expect(dotsIn(mirrored)).toEqual(dotsIn(svg));
  expect(dotsIn(svg)[3]).toEqual([580, 95]);
});

test("points on a line, or one alone, get no surface", () => {
  for (const few of [points.slice(0, 1), points.slice(0, 2)]) {
    const svg = surfaceChart({ title: "t", labels, points: few });
    expect([dotsIn(svg).length, /<polygon|NaN/.test(svg)]).toEqual([few.length, false]);
  }
});

test("text stays text, and is drawn in the PNG", async () => {
  const draw = (title) => toPng(lineChart({ title, labels, points }));
  expect(lineChart({ title: "<script>&\0", labels, points })).not.toContain("<script");
  const png = Buffer.from(await draw("<script>&\0"));
  expect([png.toString("latin1", 1, 4), png.readUInt32BE(16), png.readUInt32BE(20)]).toEqual([
    "PNG",
    1000,
    760,
  ]);
  expect(png.equals(await draw(""))).toBe(false);
});

test("no points, or one that is not a number, are refused", () => {
  for (const bad of [[], [{ x: 1, y: Number.NaN, z: 1 }]]) {
    expect(() => surfaceChart({ title: "t", labels, points: bad })).toThrow(ChartError);
  }
});

test("a surface's colour key runs from its lowest point to its highest, in its facets' colours", () => {
  const { facets, colourKey } = surfaceMesh(points);
  expect([colourKey.low, colourKey.high]).toEqual([1, 4000]);
  const lowestFirst = facets.toSorted((a, b) => meanHeight(a.corners) - meanHeight(b.corners));
  expect([...new Set(lowestFirst.map(({ colour }) => colour))]).toEqual(colourKey.colours);
  const svg = surfaceChart({ title: "t", labels, points });
  expect(colourKey.colours.filter((colour) => !new RegExp(`<rect[^>]*${colour}`).test(svg))).toEqual([]);
});

test("labels of points that coincide take different sides, a ring's first, and the rest are left out", () => {
  const scale = { place: (value) => value, ticks: [] };
  const crowd = Array.from({ length: 12 }, (_, at) => ({
    x: 50,
    y: 50,
    label: `p${at}`,
    isRinged: at === 11,
  }));
  const svg = drawPlotArea({
    xScale: scale,
    yScale: scale,
    series: [{ className: "a", lines: [crowd], hasDots: true }],
    horizontalLines: [{ y: 80, label: "at most 80" }],
  });
  const drawn = [...svg.matchAll(/(dx="[^>]*)>(p\d+)</g)];
  expect(drawn[0][2]).toBe("p11");
  expect(new Set(drawn.map(([, offset]) => offset)).size).toBe(drawn.length);
  expect(drawn.length).toBeLessThan(crowd.length);
  expect(svg).toMatch(/<line class="limit" x2="100%" y1="20%" y2="20%"\/>.*>at most 80</);
});
