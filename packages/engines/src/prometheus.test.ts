import { expect, test } from "vitest";
import { parsePrometheus, parsePrometheusLabels } from "./prometheus.js";

test("reads every sample in order, and skips other lines", () => {
  const lines = [
    "# HELP a:b 1 thing",
    'a:b{path="/x} y"} 1.5e3 1700000000',
    "  indented\t-2\r",
    "a:b +Inf",
    "unknown NaN",
    "***masked 1",
    "half***masked 2",
    "Not Found",
  ];
  expect(parsePrometheus(lines.join("\n"))).toEqual([
    { name: "a:b", labelText: 'path="/x} y"', value: 1500 },
    { name: "indented", labelText: "", value: -2 },
    { name: "a:b", labelText: "", value: Infinity },
    { name: "unknown", labelText: "", value: Number.NaN },
    { name: "***masked", labelText: "", value: 1 },
    { name: "half***masked", labelText: "", value: 2 },
  ]);
});

test("reads labels with escapes", () => {
  expect(parsePrometheusLabels(String.raw`a="1",b="say \"c=\\\"\n",`)).toEqual({ a: "1", b: 'say "c=\\"\n' });
});
