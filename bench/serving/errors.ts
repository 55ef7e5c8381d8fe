import { median } from "../interleave.js";
import type { BothSides } from "./simulated.js";

/** `openStreams` looks at this many requests, since its count for each one goes through all the others. */
const SAMPLED_REQUESTS = 50;

type Pairs = BothSides["pairs"];

/** Medians over requests, of bench-serving's figure against the simulator's log of the same request. */
export interface TimingErrors {
  ttftMs: number;
  /** The part from the send until the simulator read the request. A busy simulator adds to it. */
  outboundMs: number;
  /** The part from the simulator's write until the client's timestamp. */
  inboundMs: number;
  tpotShare: number;
}

export function timingErrors(pairs: Pairs): TimingErrors {
  const each = pairs.map(({ client, server }): TimingErrors => {
    // A reply that arrived in one burst has no TPOT. Taking it as 0 counts that as an error of 100%.
    const { sentAtMonotonicMs: sentAt, ttftMs = Number.NaN, tpotMs = 0 } = client;
    const { receivedAtMs, tokenAtMs } = server;
    const loggedTpotMs = (tokenAtMs[tokenAtMs.length - 1] - tokenAtMs[0]) / (tokenAtMs.length - 1);
    return {
      ttftMs: Math.abs(ttftMs - (tokenAtMs[0] - receivedAtMs)),
      outboundMs: receivedAtMs - sentAt,
      inboundMs: sentAt + ttftMs - tokenAtMs[0],
      tpotShare: Math.abs(tpotMs - loggedTpotMs) / Math.max(loggedTpotMs, Number.EPSILON),
    };
  });
  const medianOf = (name: keyof TimingErrors): number => median(each.map((errors) => errors[name]));
  return {
    ttftMs: medianOf("ttftMs"),
    outboundMs: medianOf("outboundMs"),
    inboundMs: medianOf("inboundMs"),
    tpotShare: medianOf("tpotShare"),
  };
}

/** Requests a second, from the first arrival to the last. */
export function arrivalRate(pairs: Pairs): number {
  const spanMs = pairs[pairs.length - 1].server.receivedAtMs - pairs[0].server.receivedAtMs;
  return (1000 * (pairs.length - 1)) / spanMs;
}

/** The streams that were open as each of `some` arrived, at the median of a sample. */
export function openStreams(some: Pairs, all: Pairs): number {
  const sample = some.filter((_, i) => i % Math.ceil(some.length / SAMPLED_REQUESTS) === 0);
  const openAt = (atMs: number): number =>
    all.filter(
      ({ server: { receivedAtMs, tokenAtMs } }) =>
        receivedAtMs <= atMs && atMs < tokenAtMs[tokenAtMs.length - 1],
    ).length;
  return median(sample.map(({ server }) => openAt(server.receivedAtMs)));
}
