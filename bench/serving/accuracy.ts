// Measures how far bench-serving's times are from the simulator's own log of the same requests. The load rises in
// steps, first in open streams and then in requests a second, until the figures no longer hold.
import { formatTable } from "@llmkit/cli-kit";
import type { Comparison } from "../interleave.js";
import { arrivalRate, openStreams, type TimingErrors, timingErrors } from "./errors.js";
import type { Flags } from "./programs.js";
import { PACED, recordBothSides } from "./simulated.js";

const MAX_TTFT_MS = 2;
const MAX_SHARE = 0.01;
const SECONDS = 5;
const STREAM_TOKENS = 75;
const SHORT_TOKENS = 5;
const STREAMS = [500, 1000, 1500, 2000, 3000, 4000];
const RATES = [1000, 2000, 4000, 6000, 8000, 12_000];

interface LoadStep extends TimingErrors {
  name: string;
  streams: number;
  /** As the simulator saw it; absent without a schedule. */
  rate?: number;
  rateShare: number;
  failed: number;
  clientBound: boolean;
}

const holds = ({ ttftMs, tpotShare, rateShare, failed }: LoadStep): boolean =>
  ttftMs <= MAX_TTFT_MS && tpotShare <= MAX_SHARE && rateShare <= MAX_SHARE && failed === 0;
const secondsOf = (tokens: number): number => (PACED.ttftMs + (tokens - 1) * PACED.tpotMs) / 1000;
const percent = (share: number): string => `${(100 * share).toFixed(3)}%`;

/** Sends `count` requests at a constant rate, or else as the flags say. */
async function measure(name: string, tokens: number, count: number, pace: number | Flags): Promise<LoadStep> {
  const asked = typeof pace === "number" ? pace : undefined;
  const { served, pairs } = await recordBothSides({
    "random-output-len": tokens,
    "num-prompts": count,
    timeout: 20,
    ...(typeof pace === "number" ? { "request-rate": pace, arrival: "constant" } : pace),
  });
  // The first and last streams overlap the ramps, where the load is lighter.
  const ramp = Math.ceil((asked ?? 0) * secondsOf(tokens));
  const steady = pairs.length > 2 * ramp ? pairs.slice(ramp, pairs.length - ramp) : pairs;
  const rate = asked && arrivalRate(pairs);
  return {
    name,
    ...timingErrors(steady),
    streams: openStreams(asked ? steady : pairs.slice(-1), pairs),
    rate,
    rateShare: asked && rate ? Math.abs(rate / asked - 1) : 0,
    failed: count - pairs.length,
    clientBound: served.clientBound,
  };
}

/** Goes on until two steps in a row fail. */
async function climb(steps: { name: string; tokens: number; rate: number }[]): Promise<LoadStep[]> {
  const measured: LoadStep[] = [];
  for (const { name, tokens, rate } of steps) {
    measured.push(await measure(name, tokens, Math.round(rate * SECONDS), rate));
    if (measured.length >= 2 && !measured.slice(-2).some(holds)) break;
  }
  return measured;
}

function highestHeld(steps: LoadStep[]): string {
  const firstMiss = steps.findIndex((step) => !holds(step));
  if (firstMiss === -1) return `${steps[steps.length - 1].name}, the top step`;
  return steps[firstMiss - 1]?.name ?? `under ${steps[0].name}`;
}

function print(steps: LoadStep[]): void {
  const header = [
    "load",
    "open",
    "requests/s",
    "TTFT error (ms)",
    "outbound",
    "inbound",
    "TPOT error",
    "failed",
    "holds",
    "client-bound",
  ];
  const rows = steps.map((step) => [
    step.name,
    step.streams.toFixed(0),
    step.rate?.toFixed(1) ?? "",
    step.ttftMs.toFixed(2),
    step.outboundMs.toFixed(2),
    step.inboundMs.toFixed(2),
    percent(step.tpotShare),
    String(step.failed),
    holds(step) ? "yes" : "no",
    step.clientBound ? "yes" : "no",
  ]);
  console.log(`\n${formatTable(header, rows).join("\n")}`);
}

export async function checkAccuracy(): Promise<Comparison[]> {
  const [cap] = STREAMS;
  const atOnce = await measure(`${cap} streams at once`, STREAM_TOKENS, cap, {});
  const capped = await measure(`${cap} streams by a cap`, 2 * STREAM_TOKENS, 6 * cap, {
    "max-concurrency": cap,
    "random-range-ratio": 0.5,
  });
  const byStreams = await climb(
    STREAMS.map((streams) => ({
      name: `${streams} streams`,
      tokens: STREAM_TOKENS,
      rate: streams / secondsOf(STREAM_TOKENS),
    })),
  );
  const byRate = await climb(
    RATES.map((rate) => ({ name: `${rate} requests/s`, tokens: SHORT_TOKENS, rate })),
  );
  print([atOnce, capped, ...byStreams, ...byRate]);
  console.log(`Highest loads that hold: ${highestHeld(byStreams)}; ${highestHeld(byRate)}.`);

  const [steady] = byStreams;
  const [fast] = byRate;
  const within = (step: LoadStep, what: string, figures: string, ratio: number): Comparison => ({
    name: `${what}, ${step.name}`,
    figures: step.failed > 0 ? `${step.failed} requests failed` : figures,
    ratios: [step.failed > 0 ? 0 : ratio],
    target: 1,
  });
  const missed = [...byStreams, ...byRate].filter((step) => !holds(step));
  const warned = missed.filter(({ clientBound }) => clientBound).length;
  const timingRows = [steady, capped].flatMap((step) => [
    within(step, "TTFT", `off by ${step.ttftMs.toFixed(2)} ms`, MAX_TTFT_MS / step.ttftMs),
    within(step, "TPOT", `off by ${percent(step.tpotShare)}`, MAX_SHARE / step.tpotShare),
  ]);
  return [
    ...timingRows,
    within(fast, "rate", `off by ${percent(fast.rateShare)}`, MAX_SHARE / fast.rateShare),
    {
      name: "client-bound beyond the limit",
      figures:
        missed.length > 0 ? `fired at ${warned} of ${missed.length} steps` : "untested: every step held",
      ratios: [missed.length > 0 ? warned / missed.length : 0],
      target: 1,
    },
  ];
}
