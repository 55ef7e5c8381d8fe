// What a report says of each answer that `llmkit tune-serving` can give.
import { describe, expect, test } from "vitest";
import { caseWith, documentOf } from "../../../test/documents.js";
import { markdownOf, plotsOf } from "../test/render.js";

function passed(number: number, seqs: number | null, score: number, ttftP99Ms: number, phase = "search") {
  const figures = {
    completed: 100,
    failedRequests: 0,
    outputTokensPerS: 100 * score,
    ttftP99Ms,
    tpotP99Ms: 20,
  };
  const flags = seqs === null ? null : { "max-num-seqs": seqs };
  return { number, phase, flags, outcome: "passed", score, figures, simulated: true, durationS: 1 };
}

const trials = [
  passed(1, null, 8, 1500),
  passed(2, 32, 5, 300),
  // The search's trial of the best flag set was a lucky one.
  passed(3, 64, 14, 600),
  { ...passed(4, 128, 20, 100), outcome: "short-replies", score: undefined, message: "half the tokens" },
  {
    ...passed(5, 256, 0, 0),
    outcome: "gpu-oom",
    score: undefined,
    figures: undefined,
    message: "out of memory",
  },
  passed(6, 64, 9.9, 700, "confirmation"),
  passed(7, null, 8, 1400, "confirmation"),
  passed(8, null, 8, 1600, "confirmation"),
  passed(9, 64, 10.1, 800, "confirmation"),
];

const confirmation = {
  pairs: [
    { best: 6, defaults: 7, first: "best" },
    { best: 9, defaults: 8, first: "defaults" },
  ],
  bestScore: 10,
  defaultsScore: 8,
  difference: { estimate: 2, low: 0.8, high: 3.2, confidence: 0.95 },
  gain: { estimate: 0.25, low: 0.1, high: 0.4, confidence: 0.95 },
};

function sideOf(side: string, goodput: number, ttftMs: number, flags?) {
  const runs = { goodput_per_s: [goodput], ttft_p50_ms: [200], ttft_p99_ms: [ttftMs] };
  const each = caseWith(runs, { name: side, params: { side }, settings: { flags } });
  each.metrics.goodput_per_s.primary = true;
  each.metrics.ttft_p50_ms.primary = false;
  return each;
}

function tuningWith(changes = {}, best = sideOf("best", 10, 750, { "max-num-seqs": 64 })) {
  const tuning = {
    objective: "goodput",
    limits: { ttftMs: 1000, tpotMs: 40 },
    space: [{ name: "max-num-seqs", values: [32, 64, 128, 256, 512] }],
    sets: { total: 5, tried: 4, pruned: 1 },
    answer: { verdict: "better", flags: { "max-num-seqs": 64 }, command: "vllm serve m --max-num-seqs 64" },
    best: { flags: { "max-num-seqs": 64 }, command: "vllm serve m --max-num-seqs 64", trials: [3, 6, 9] },
    confirmation,
    trials,
    frontier: { ttft: [2, 3], tpot: [3] },
    stoppedBy: "converged",
    ...changes,
  };
  const whole = caseWith({ launches: [trials.length] }, { name: "tuning" });
  Object.assign(whole.metrics.launches, { primary: undefined, better: undefined });
  return documentOf([whole, sideOf("defaults", 8, 1500), best], { tool: "tune-serving", tuning });
}

const noBetter = {
  answer: { verdict: "no-better", flags: { "max-num-seqs": null }, command: "vllm serve m" },
  confirmation: { ...confirmation, gain: { ...confirmation.gain, low: -0.1, high: 0.6 } },
};

describe("the card", () => {
  test("gives the winner, the confirmed gain with its interval, and the command", async () => {
    const text = await markdownOf(tuningWith());
    expect(text).toContain("### Serve with max-num-seqs=64");
    expect(text).toContain(`- Confirmed gain in goodput: **+25.0%** (95%: +10.0% to +40.0%)
- Goodput: **10** 1/s (defaults: 8)
- TTFT p99: **750** ms (defaults: 1,500)
- Launches: **9**`);
    expect(text).toContain(
      "Start the server with these flags:\n\n```sh\nvllm serve m --max-num-seqs 64\n```",
    );
  });

  test("calls no flag set a winner where the gain is not confirmed", async () => {
    const document = tuningWith(noBetter);
    const text = await markdownOf(document);
    expect(text).toContain("### No better than the defaults");
    expect(text).toContain("- Difference, not confirmed: **+25.0%** (95%: -10.0% to +60.0%)");
    expect(text).toContain("- Goodput: **8** 1/s (best candidate: 10)");
    expect(text).toContain("- TTFT p99: **1,500** ms (over the limit; best candidate: 750)");
    expect(text).toContain("Start the server with the defaults:\n\n```sh\nvllm serve m\n```");
    expect(text + JSON.stringify(await plotsOf(document))).not.toMatch(/winner/i);
  });

  test("gives a gain over defaults that serve nothing in requests a second", async () => {
    const text = await markdownOf(tuningWith({ confirmation: { ...confirmation, gain: undefined } }));
    expect(text).toContain("**+2** requests/s (95%: +0.8 to +3.2)");
  });

  test("says when its tails have too few samples", async () => {
    const few = trials.map((trial) => ({
      ...trial,
      figures: trial.figures && { ...trial.figures, completed: 40 },
    }));
    expect(await markdownOf(tuningWith({ trials: few }))).toContain("(defaults: 1,500; only 40 samples)");
  });

  test("states no gain where the defaults failed", async () => {
    const answer = { verdict: "defaults-failed", flags: { "max-num-seqs": 64 }, command: "c" };
    const text = await markdownOf(tuningWith({ answer, confirmation: undefined }));
    expect(text).toContain("The defaults cannot serve this load");
    expect(text).toContain("- Goodput: **10** 1/s");
    expect(text).not.toContain("Confirmed gain");
  });

  test("is bad news without an answer, and offers no command", async () => {
    const text = await markdownOf(tuningWith({ answer: undefined, stoppedBy: "max-time" }));
    expect(text).toContain("**0.json: The tuning ended without an answer.**");
    expect(text).toContain("--max-time ended it");
    expect(text).not.toMatch(/```|\*\*\+25/);
  });
});

test("the chart has the frontier, the limit, the defaults, and a ring on a confirming trial of the winner", async () => {
  const [plot] = await plotsOf(tuningWith());
  expect([plot.title, plot.limit.y]).toEqual(["Throughput against TTFT p99", 1000]);
  const points = plot.series.map(({ name, lines }) => [
    name,
    lines[0].map(({ x, y, isRinged }) => `${x},${y}${isRinged ? " ring" : ""}`),
  ]);
  expect(Object.fromEntries(points)).toEqual({
    frontier: ["500,300", "500,300", "500,600", "1400,600", "1400,1600"],
    "other flags": ["500,300"],
    "cannot win": ["2000,100"],
    defaults: ["800,1500", "800,1400 ring", "800,1600"],
    winner: ["990,700 ring", "1010,800", "1400,600"],
  });
  expect(plot.note).toContain("1 of the 9 trials gave no such figures");
});

test("the table has every launch, and why a flag set cannot win", async () => {
  const text = await markdownOf(tuningWith());
  expect(text.match(/^\| Trial \d/gm)).toHaveLength(trials.length);
  expect(text).toContain("| Trial 1 | the defaults | passed | 8 | 800 | 1,500 (over the limit) | 20 |");
  expect(text).toContain(
    "| **cannot win** (replies were cut short) | n/a | 2,000 | 100 | 20 | half the tokens |",
  );
  expect(text).toContain(
    "| max-num-seqs=256 | **cannot win** (the GPU lacked memory) |  |  |  |  | out of memory |",
  );
  expect(text).toContain("| Pair 2 | 8 (trial 8) | 10.1 (trial 9) | +26.2% |");
});

test("the main table has the two sides with their tails, and ranks neither", async () => {
  const text = await markdownOf(tuningWith());
  expect(text).toContain(
    "---: |\n| defaults | complete | 8 | 200 | 1,500 | 1 |\n| best | complete | 10 | 200 | 750 | 1 |\n\n",
  );
});

test("a later tuning whose other winner is slower is no regression", async () => {
  const later = (seqs: number) => tuningWith({}, sideOf("best", 3, 750, { "max-num-seqs": seqs }));
  expect(await markdownOf(tuningWith(), later(32))).not.toContain("worse");
  expect(await markdownOf(tuningWith(), later(64))).toContain("may be worse than its history");
});
