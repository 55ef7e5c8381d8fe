import { existsSync, readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { diffOf, drifts, jsonLines, table } from "../../test/harness.js";
import { diffRecordings, formatReport, planCapture } from "../index.js";

const cache = (stable, atStart) =>
  jsonLines(
    ...Object.entries({ "stable-system-prompt": stable, "id-at-start": atStart, "id-at-end": 2985 }).map(
      ([summary, cached]) => ({
        summary,
        median_ttft_ms: 9,
        median_cached_tokens: cached,
        prompt_tokens: 2999,
      }),
    ),
  );
const generate = (chatTokens) =>
  [
    "POST /generate",
    JSON.stringify({ text: "}\nPOST /x", meta_info: { prompt_tokens: 5, completion_tokens: 12 } }, null, 2),
    "POST /v1/chat/completions",
    JSON.stringify({ usage: { prompt_tokens: 20, completion_tokens: chatTokens } }, null, 2),
    "UserWarning: from the client's stderr\n",
  ].join("\n");
const log = (time, running, error) =>
  `[${time}] server_args=ServerArgs(max_running_requests=7)\n[${time}] max_running_requests=${running}, context_len=99\n[${time} TP0] ${error}\n`;

/** A recording in the Python kit's forms. */
const original = {
  "environment.json": '{"sglang": "0.5.22", "torch": "2.14"}',
  "server-default.command.txt": "A=1 sglang serve --port 30000\n",
  "server-default.log": log("2026-01-01 10:00:00", 2048, "ValueError: at 0x7f0012345678 in pid=12"),
  "bench-random-c8.txt": `  0%|\r100%|\n${table()}`,
  "cache-experiment.txt": cache(2998, 6),
  "generate.txt": generate(2),
  "structured.txt": jsonLines({ case: "new-schema", valid: true, latency_ms: 1 }),
  "fp8-determinism.txt": jsonLines({ mode: "alone" }, { summary: true, distinct_alone: 1, rounds: 5 }),
  "metrics.txt": '# HELP sglang:c x\nsglang:a{x="} 1"} 1\nsglang:b NaN\npython_gc 2\n',
  "idle-probe-ttft-idle.txt": jsonLines({ case: "back-to-back", median_ttft_ms: 40 }),
};
const mapValues = (files, change) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [name, change(text)]));
const savings = [
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["a BOM", (text) => `\ufeff${text}`],
  ["UTF-16", (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le")],
  ["trimmed lines", (text) => text.replace(/ +$/gm, "").trimEnd()],
];

test.each(savings)("a recording saved with %s matches the clean one", async (_, save) => {
  const report = await diffOf(original, mapValues(original, save));
  expect([report.verdict, report.inconclusive, report.files.length]).toEqual(["passed", false, 8]);
});

test.each([
  [
    "server-default.command.txt",
    "sglang serve --port 1\n",
    "command",
    "A=1 sglang serve --port PORT",
    "sglang serve --port PORT",
  ],
  [
    "server-default.log",
    log("2026-02-02 11:11:11", 48, "ValueError: at 0x7fffffffffff in pid=9"),
    "max_running_requests",
    2048,
    48,
  ],
  [
    "server-default.log",
    log("x", 2048, "fine"),
    "logged ValueError: at <id> in pid=<id>",
    "present",
    "absent",
  ],
  ["bench-random-c8.txt", table({ requests: 63 }), "Successful requests", 64, 63],
  ["bench-random-c8.txt", table({ retokenized: 0, ttft: 0 }), "produced tokens", true, false],
  ["bench-random-c8.txt", table({ retokenized: 64 }), "produced tokens", true, "under half"],
  ["bench-random-c8.txt", `${table()}\nwarning (route-refused): HTTP 500\n`, "route refused", "absent", true],
  ["bench-random-c8.txt", "Traceback\n", "outcome", "fine", "it has no result table"],
  ["cache-experiment.txt", cache(2900, 49), "stable-system-prompt cached", "all", "part"],
  ["cache-experiment.txt", cache(2901, 50), "id-at-start cached", "none", "part"],
  ["generate.txt", generate(3), "chat completion_tokens", 2, 3],
  [
    "structured.txt",
    jsonLines({ case: "new-schema", valid: false, latency_ms: 1 }),
    "new-schema valid",
    true,
    false,
  ],
  ["structured.txt", '{"case": "new-sch', "outcome", "fine", "line 1 is not whole JSON"],
  ["fp8-determinism.txt", jsonLines({ summary: true, distinct_alone: 2, rounds: 5 }), "distinct_alone", 1, 2],
  ["metrics.txt", "sglang:a 5\n", "metric sglang:b", "present", "absent"],
  ["metrics.txt", "", "outcome", "fine", "the file is empty"],
])("%s drifts in one fact: %#", async (file, text, ...difference) => {
  const report = await diffOf(original, { ...original, [file]: text });
  expect([report.verdict, drifts(report)]).toEqual(["failed", [[file, ...difference]]]);
});

test("an upgrade, a new metric and other timings only inform", async () => {
  const report = await diffOf(original, {
    ...original,
    "environment.json": '{"sglang": "0.6.0", "torch": "2.15"}',
    "metrics.txt": "sglang:a 1\nsglang:b 1\nsglang:new 1\n",
    "bench-random-c8.txt": table({ ttft: 75 }),
    "server-by-hand.log": "RuntimeError: x\n",
  });
  const text = formatReport(report);
  expect(report.verdict).toBe("passed");
  expect(text).toMatch(/^bench-random-c8.txt +ttft_p50_ms +50.00 +75.00 +\+50.0%$/m);
  expect(text).toContain("engine: recorded with sglang 0.5.22, now sglang 0.6.0\n");
  expect(report.notes).toEqual([
    'environment: torch went from "2.14" to "2.15"',
    expect.stringMatching(/not compared: server-by-hand.log$/),
    "metrics.txt: metric sglang:new was added",
  ]);
});

test("missing and extra files are named, and both count", async () => {
  const both = { "metrics.txt": "a 1\n" };
  const file = table();
  const report = await diffOf(
    { ...both, "bench-random-c1.txt": file },
    { ...both, "bench-random-c8.txt": file },
  );
  expect(formatReport(report).split("\n").slice(-8)).toEqual([
    "drift: bench-random-c1.txt",
    "  recorded: the file",
    "  now:      missing",
    "drift: bench-random-c8.txt",
    "  recorded: no such file",
    "  now:      an extra file",
    "1 of 3 files match",
    "",
  ]);
});

test("two broken files do not match, and neither do two empty benchmarks", async () => {
  const broken = { "generate.txt": "ConnectionError\n" };
  expect((await diffOf(broken, broken)).verdict).toBe("failed");
  const empty = { "bench-random-c8.txt": table({ retokenized: 0 }) };
  expect(await diffOf(empty, empty)).toMatchObject({ verdict: "failed", timings: [] });
});

test("a comparison of timings alone is no pass", async () => {
  const report = await diffOf(original, original, { only: ["idle-probe"] });
  expect(report.verdict).toBe("inconclusive");
  expect(formatReport(report)).toContain("cannot tell: no fact and no limit was checked");
  expect(formatReport(report, "junit")).toContain('errors="1"');
});

test("`only` narrows a comparison, and what is no recording is refused", async () => {
  const changed = { ...original, "generate.txt": generate(3) };
  expect((await diffOf(original, changed, { only: ["fp8"] })).files).toMatchObject([{ status: "match" }]);
  await expect(diffOf(original, changed, { only: ["x"] })).rejects.toThrow('"x"; known: default, fp8');
  await expect(diffOf(original, { "a.txt": "" })).rejects.toThrow("is no recording");
  await expect(diffRecordings(`${scratchFolder()}/none`, ".")).rejects.toThrow("no such folder");
  const later = { ...original, "recording.json": '{"format": "llmkit-recording/2"}' };
  await expect(diffOf(original, later)).rejects.toThrow("needs a newer llmkit");
});

test("a benchmark whose every reply was empty drifts, though it reports the same successes", async () => {
  const empty = `Starting main benchmark run...\n${table({ retokenized: 0, ttft: 0 })}`;
  const report = await diffOf({ "bench-random-c8.txt": table() }, { "bench-random-c8.txt": empty });
  expect(drifts(report)).toEqual([["bench-random-c8.txt", "produced tokens", true, false]]);
  expect(report.warnings).toMatchObject([{ code: "no-tokens", severity: "inconclusive" }]);
});

const kit = new URL("../../../../../shared/data/sglang-capture/", import.meta.url);

describe.skipIf(!existsSync(kit))("SGLang's real recordings", () => {
  const read = (name) => readFileSync(new URL(name, kit), "utf8");
  const real = () =>
    Object.fromEntries(readdirSync(new URL("out-gb10", kit)).map((name) => [name, read(`out-gb10/${name}`)]));

  test.each(savings)("match themselves saved with %s", async (_, save) => {
    const { files, warnings } = await diffOf(real(), mapValues(real(), save));
    expect([files.map(({ status }) => status), warnings]).toEqual([Array(10).fill("match"), []]);
  });

  test("hold our command", async () => {
    const [{ command }] = (await planCapture({ profile: "gb10", only: ["eagle3"] })).experiments;
    expect(`${command}\n`).toBe(real()["server-eagle3.command.txt"]);
  });

  test("a failure that was reported as 240 successes drifts", async () => {
    const now = { ...real(), "bench-random-c8.txt": read("incidents/l4-pd-mooncake-tcp-queue.txt") };
    expect(drifts(await diffOf(real(), now))).toContainEqual([
      "bench-random-c8.txt",
      "produced tokens",
      true,
      false,
    ]);
  });
});
