import { createClient } from "@connectrpc/connect";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import { ComputationServiceV1, ComputationServiceV2 } from "@llmkit/proto";
import { expect, onTestFinished, test } from "vitest";
import { expectCorrect, randomInput } from "../../../expert-compute/test/backend-suite.js";
import {
  expectRouted,
  expertOf,
  fileOf,
  routingOf,
  sizes,
  smallModel,
  startPair,
} from "../../test/layers.js";

const input = randomInput("fp32", [2, 20]);
const routing = routingOf([
  [0, 3],
  [2, 0],
]);
const worker = { ...smallModel, layers: [1], experts: [0, 1, 2, 3] };

/** With stock clients, which send whatever they are given. */
async function start(options) {
  const pair = await startPair({ ...worker, ...options });
  const baseUrl = `http://localhost:${pair.server.port}`;
  const sessionManager = new Http2SessionManager(baseUrl);
  onTestFinished(() => sessionManager.abort());
  const [v1, v2] = [ComputationServiceV1, ComputationServiceV2].map((service) =>
    createClient(service, createGrpcTransport({ baseUrl, sessionManager })),
  );
  return { ...pair, v1, v2 };
}

const bytesOf = (array) => new Uint8Array(array.buffer);
const ids = (...values) => ({ expertIds: bytesOf(Int32Array.from(values)) });
const weights = (...values) => ({ routingWeights: bytesOf(Float32Array.from(values)) });
const goodV2 = {
  layerId: 1,
  tokenCount: 2,
  hiddenDim: 20,
  topK: 2,
  dtype: 3,
  hiddenStates: input.data,
  ...ids(0, 3, 2, 0),
  ...weights(1, 1, 1, 1),
};
const naming = (...rows) => ({ sequences: rows.map((experts) => ({ experts })) });
const goodV1 = { tensor: fileOf({ data: input }), ...naming(["org/m/l1-e0", "1_3"], ["1_2", "1_0"]) };

test("one port answers all three protocols at once, and counts each expert's tokens", async () => {
  const { server, client } = await start();
  const skipping = routingOf([
    [-1, 3],
    [-1, -1],
  ]);
  const [one, each, sum, part] = await Promise.all([
    client.forward(input, { layer: 1, idx: 2 }),
    client.forwardEach(input, routing, { layer: 1 }),
    client.execute(input, routing, { layer: 1 }),
    client.execute(input, skipping, { layer: 1 }),
  ]);
  await expectCorrect(expertOf(1)(2), input, one.output);
  await expectRouted(expertOf(1), input, { ...routing, weights: undefined }, each.output);
  await expectRouted(expertOf(1), input, routing, sum.output);
  await expectRouted(expertOf(1), input, skipping, part.output);
  expect(server.loads().map(({ expert, tokens }) => [expert, tokens])).toEqual([
    [0, 4],
    [2, 4],
    [3, 3],
  ]);
  expect(await client.describe()).toMatchObject({
    layers: [1],
    experts: [0, 1, 2, 3],
    numExperts: 6,
    moeLayers: [0, 1, 2],
  });
});

const NOT_READY = 4;
const UNSUPPORTED = 6;

test.each([
  [ids(0, 6, 1, 2), "expert id 6 is out of range"],
  [ids(0, -2, 1, 2), "expert id -2 is out of range"],
  [ids(0, -1, 1, 2), "token 0 has a routing weight of 1, which must be 0"],
  [weights(1, 1, Number.NaN, 1), "token 1 has a routing weight of NaN"],
  [ids(0, 1, 2), "expert_ids has 12 bytes, but 2 x 2 values take 16"],
  [weights(1), "routing_weights has 4 bytes"],
  [{ dtype: 2 }, "hidden_states has 160 bytes, but 2 x 20 values take 80"],
  [{ tokenCount: 2 ** 32 - 1 }, "hidden_states has 160 bytes"],
  [{ tokenCount: 0 }, "at least 1"],
  [{ hiddenDim: 10, tokenCount: 4 }, "hidden_dim is 10"],
  [{ topK: 65, ...ids(...Array(130).fill(0)), ...weights(...Array(130).fill(0)) }, "a top-k of 65"],
  [{ layerId: 3 }, "layer 3 is not among the MoE layers 0-2"],
])(
  "v2 answers malformed request %# with INVALID_ARGUMENT, as Expert Kit's worker does",
  async (change, words) => {
    const { server, v2 } = await start();
    await expect(v2.execute({ ...goodV2, ...change })).rejects.toMatchObject({
      code: 3,
      rawMessage: expect.stringContaining(words),
    });
    expect((await v2.execute(goodV2)).result.case).toBe("partialOutput");
    expect(server.stats()).toMatchObject({ requests: 1, failed: 1 });
  },
);

test.each([
  [{ dtype: 0 }, UNSUPPORTED, "dtype 0"],
  [{ dtype: 9 }, UNSUPPORTED, "dtype 9"],
  [ids(5, 0, 4, 5), NOT_READY, "experts 4-5 of layer 1", [4, 5]],
  [{ layerId: 2 }, NOT_READY, "does not hold layer 2", [0, 2, 3]],
])(
  "v2 refuses request %# within its reply, and goes on",
  async (change, code, words, unavailableExpertIds = []) => {
    const { server, v2 } = await start();
    expect((await v2.execute({ ...goodV2, ...change })).result).toMatchObject({
      case: "error",
      value: {
        code,
        retryable: code === NOT_READY,
        diagnostic: expect.stringContaining(words),
        unavailableExpertIds,
      },
    });
    expect((await v2.execute(goodV2)).result.case).toBe("partialOutput");
    expect(server.stats()).toMatchObject({ requests: 1, failed: 1 });
  },
);

test.each([
  [naming(["1_0"]), 3, "1 sequences for a tensor of shape [2, 20]"],
  [naming(["1_0"], ["1_0", "1_1"]), 3, "the same number of experts"],
  [naming(["1_0"], ["expert-1"]), 3, '"expert-1" is not'],
  [naming(["1_0"], ["2_0"]), 3, "layers 1 and 2"],
  [naming(["1_0"], ["1_6"]), 3, "out of range"],
  [naming(["1_0"], ["1_5"]), 5, "does not hold experts 5"],
  [{ tensor: fileOf({ x: input }) }, 3, 'no tensor "data"'],
  [{ tensor: goodV1.tensor.subarray(0, -4) }, 3, "truncated"],
  [{ tensor: fileOf({ data: randomInput("fp32", [2, 10]) }) }, 3, "hidden size, 20"],
  [{ tensor: fileOf({ data: randomInput("fp32", [2, 1, 20]) }) }, 3, "not [tokens, hidden]"],
])("v1 answers bad request %# with a status, and goes on", async (change, code, words) => {
  const { v1 } = await start();
  await expect(v1.forward({ ...goodV1, ...change })).rejects.toMatchObject({
    code,
    rawMessage: expect.stringContaining(words),
  });
  expect((await v1.forward(goodV1)).outputTensor.length).toBeGreaterThan(2 * input.data.length);
});

test("v0 picks by layer and idx, unless the server holds a lone expert", async () => {
  const { client } = await start();
  await expect(client.forward(input, { layer: 1, idx: 6 })).rejects.toThrow("INVALID_ARGUMENT: expert id 6");
  await expect(client.forward(input, { layer: 0 })).rejects.toThrow("NOT_FOUND");
  const lone = await startPair(sizes);
  await expectCorrect(expertOf(0)(0), input, (await lone.client.forward(input, { layer: 7, idx: 9 })).output);
});

test.each([
  [{ instanceId: "18446744073709551615" }, { instanceId: 2n ** 64n - 1n }, 'instance id "0"'],
  [{ dtype: "bf16" }, { dtype: 2, hiddenStates: input.data.subarray(80) }, "takes bf16, not fp32"],
  [{ topK: 1 }, { topK: 1, ...ids(0, 1), ...weights(1, 1) }, "top_k of 1, not 2"],
])("%o is enforced only where it is set", async (options, change, words) => {
  const strict = await start(options);
  const free = await start();
  await expect(strict.v2.execute(goodV2)).rejects.toThrow(words);
  await expect(strict.v1.forward(goodV1)).rejects.toMatchObject({ code: 3 });
  for (const { v2 } of [strict, free]) {
    expect((await v2.execute({ ...goodV2, ...change })).result.case).toBe("partialOutput");
  }
});

test("a bare worker answers v1 without the k", async () => {
  const { v1 } = await start({ bareWorker: true });
  const { outputTensor } = await v1.forward({ ...goodV1, ...naming(["1_0"], ["1_0"]) });
  expect(Buffer.from(outputTensor).toString()).toContain('"shape":[2,20]');
  await expect(v1.forward(goodV1)).rejects.toThrow("at most 1");
});
