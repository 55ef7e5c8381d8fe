import { once } from "node:events";
import { create, toBinary } from "@bufbuild/protobuf";
import { ExpertForwardRequestSchema } from "@llmkit/proto";
import { encodeTorch } from "@llmkit/tensor";
import { expect, test, vi } from "vitest";
import { expectCorrect, randomInput } from "../../../expert-compute/test/backend-suite.js";
import { input, shape, start } from "../../test/raw-server.js";
import { seededWeights } from "../index.js";
import { Admission } from "../rpc/admission.js";

function framed(message, length = message.length, compressed = 0) {
  const bytes = Buffer.concat([Buffer.of(compressed, 0, 0, 0, 0), message]);
  bytes.writeUInt32BE(length, 1);
  return bytes;
}

const request = (tensor) =>
  toBinary(ExpertForwardRequestSchema, create(ExpertForwardRequestSchema, { tensor }));
const good = request(encodeTorch(input));
const statusOf = async (stream) => Number((await once(stream.resume(), "trailers"))[0]["grpc-status"]);
const INVALID_ARGUMENT = 3;
const RESOURCE_EXHAUSTED = 8;

test("mixed requests at once each get their own answer, and only timed ones are counted", async () => {
  const { server, client } = await start();
  const inputs = Array.from({ length: 30 }, (_, i) =>
    randomInput(["fp32", "bf16", "fp16"][i % 3], [2, i + 1, 16], i),
  );
  const results = await Promise.all(inputs.map((each) => client.forward(each)));
  for (const [i, each] of inputs.entries()) {
    await expectCorrect(seededWeights(shape), each, results[i].output);
  }
  expect((await client.forward(input, { warmup: true })).server).toEqual(server.info);
  expect(server.stats()).toMatchObject({ requests: 30, tokens: 30 * 31, failed: 0 });
});

test.each([
  ["no body", Buffer.alloc(0), INVALID_ARGUMENT],
  ["half a prefix", Buffer.alloc(3), INVALID_ARGUMENT],
  ["a cut message", framed(good).subarray(0, 200), INVALID_ARGUMENT],
  ["two messages", Buffer.concat([framed(good), framed(good)]), INVALID_ARGUMENT],
  ["bytes that are not protobuf", framed(Buffer.alloc(9, 0xff)), INVALID_ARGUMENT],
  ["a false compression flag", framed(good, good.length, 1), INVALID_ARGUMENT],
  ["a cut tensor", framed(request(encodeTorch(input).subarray(0, 300))), INVALID_ARGUMENT],
  ["a wrong width", framed(request(encodeTorch(randomInput("fp32", [16, 2])))), INVALID_ARGUMENT],
  ["a length past 100 MiB", framed(good, 100 * 2 ** 20 + 1), RESOURCE_EXHAUSTED],
])("%s is refused, and the server keeps serving", async (_, body, status) => {
  const { server, open } = await start();
  expect(await statusOf(open().end(body))).toBe(status);
  expect(await statusOf(open().end(framed(good)))).toBe(0);
  expect(server.stats()).toMatchObject({ requests: 1, failed: 1 });
});

test("other paths and content types are turned away", async () => {
  const { open } = await start();
  const httpStatus = async (headers) => (await once(open(headers).end(), "response"))[0][":status"];
  expect([
    await httpStatus({ ":path": "/other" }),
    await httpStatus({ "content-type": "text/plain" }),
  ]).toEqual([404, 415]);
});

test("a full queue refuses, and a caller that leaves frees its place", async () => {
  const { client, open } = await start({ maxQueue: 1 });
  const stalled = open().on("error", () => {});
  await new Promise((written) => stalled.write(framed(good).subarray(0, 50), written));
  expect(await statusOf(open().end(framed(good)))).toBe(RESOURCE_EXHAUSTED);
  stalled.destroy();
  await vi.waitFor(() => client.forward(input), 10_000);
  // One request at a time never finds its predecessor still in the queue.
  for (let i = 0; i < 200; i++) expect((await client.forward(input)).output.shape).toEqual([2, 16]);
});

test("the queue is bounded in bytes too", () => {
  const admission = new Admission(10, 100);
  const admit = () => admission.admit();
  const first = admit();
  const second = admit();
  first.hold(60);
  expect(() => second.hold(50)).toThrow("queue is full");
  first.hold(50);
  second.hold(50);
  first.release();
  first.release();
  expect(() => admit().hold(51)).toThrow("queue is full");
});

test("a busy port and a malformed host are named", async () => {
  const { server } = await start({ host: "127.0.0.1" });
  await expect(start({ port: server.port })).rejects.toMatchObject({ code: "port-in-use", option: "port" });
  await expect(start({ host: "localhost:80" })).rejects.toMatchObject({
    code: "invalid-option",
    option: "host",
  });
});
