import fc from "fast-check";
import { expect, test } from "vitest";
import { Exchange } from "./exchange.js";
import { timeoutsOf } from "./timeouts.js";

const HEAD = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n";
const chunk = (body, size = body.length) => `${size.toString(16)}\r\n${body}\r\n`;
const token = (count, text = "a") =>
  `data: {"choices":[{"text":"${text}","finish_reason":null}],"usage":{"completion_tokens":${count}}}\n\n`;

// Keeping the text turns every short cut off.
function start(keepText, maxTokens = 512) {
  const seen = {};
  const connections = { release() {}, closeIfStill() {} };
  const request = { bytes: Buffer.of(), maxTokens };
  const exchange = new Exchange(connections, { socket: { write() {} } }, request, keepText, (result) => {
    seen.result = result;
  });
  return { exchange, seen };
}

function read(pieces, keepText) {
  const { exchange, seen } = start(keepText);
  for (const [i, piece] of pieces.entries()) if (!seen.result) exchange.onBytes(piece, i + 1);
  exchange.onClose();
  return seen.result.failure ?? { ...seen.result.reply, text: undefined };
}

test("every event of a long steady stream keeps its own time and count", () => {
  const counts = Array.from({ length: 100 }, (_, i) => 2 * i + 1);
  const reply = read([HEAD, ...counts.map((count) => chunk(token(count))), chunk("data: [DONE]\n\n")], false);
  expect(reply.counts).toEqual(counts);
  expect(reply.times).toEqual(counts.map((_, i) => i + 2));
});

test("reads that only look like one whole event give what parsing them gives", () => {
  const odd = fc.constantFrom(
    (count) => [chunk(token(count) + token(count + 1))],
    (count) => [chunk(token(count)) + chunk(token(count + 1))],
    (count) => [chunk(token(count)).slice(0, 30), chunk(token(count)).slice(30)],
    (count) => [chunk(token(count), 5)],
    (count) => [chunk(token(count), 400)],
    (count) => [chunk(token(count, "a\n\nb"))],
    () => [chunk("event: error\n")],
    () => [chunk("data: {")],
    () => [chunk(": ping\r")],
    () => ["5"],
  );
  const step = fc.oneof({ weight: 6, arbitrary: fc.constant((count) => [chunk(token(count))]) }, odd);
  fc.assert(
    fc.property(fc.array(step, { minLength: 4, maxLength: 12 }), (steps) => {
      const pieces = [HEAD, ...steps.flatMap((make, i) => make(2 * i + 1)), chunk("data: [DONE]\n\n")];
      expect(read(pieces, false)).toEqual(read(pieces, true));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test("a stall is counted from the last token, however it was read", () => {
  const { exchange, seen } = start(false);
  const later = Number(process.hrtime.bigint()) / 1e6 + 10_000;
  exchange.onBytes(HEAD, later);
  for (let i = 1; i <= 5; i++) exchange.onBytes(chunk(token(i)), later + 1000 * i);
  exchange.checkTimeouts(later + 5900, timeoutsOf(1000));
  expect(seen.result).toBeUndefined();
  exchange.checkTimeouts(later + 6100, timeoutsOf(1000));
  expect(seen.result.failure.cause).toBe("stall");
});

test("a stream without an end is cut, also when no event of it needs parsing", () => {
  const { exchange, seen } = start(false, 1);
  exchange.onBytes(HEAD, 0);
  for (let i = 1; i <= 5000 && !seen.result; i++) exchange.onBytes(chunk(token(i)), i);
  expect(seen.result.failure.cause).toBe("overrun");
});
