// The cases that every backend and kernel must pass.

import { normalAt } from "@llmkit/core";
import { type DType, elementCount, fromFloat32, type Tensor, toFloat32 } from "@llmkit/tensor";
import { afterAll, beforeAll, expect, test } from "vitest";
import { openBackend } from "../src/backends/open.js";
import type { Backend, BackendOptions } from "../src/backends/types.js";
import { referenceForward, rmsError, toleranceOf, tolerances, worstError } from "../src/reference.js";
import { seededWeights } from "../src/seeded-weights.js";
import { isQuantized, type WeightFormat } from "../src/weight-format.js";
import type { ExpertWeights } from "../src/weights.js";
import { expectRouted, routingOf } from "./layers.js";

export function randomInput(dtype: DType, shape: number[], key = 7): Tensor {
  return fromFloat32(
    Float32Array.from({ length: elementCount(shape) }, (_, i) => normalAt(key, i)),
    dtype,
    shape,
  );
}

export async function expectCorrect(weights: ExpertWeights, input: Tensor, output: Tensor): Promise<void> {
  expect([output.dtype, output.shape]).toEqual([input.dtype, input.shape]);
  const { outputs, scale } = await referenceForward(weights, toFloat32(input));
  const allowed = Math.max(toleranceOf(weights.weightFormat ?? weights.dtype), tolerances[input.dtype]);
  expect(worstError(toFloat32(output), outputs, scale)).toBeLessThan(allowed);
  expect(rmsError(toFloat32(output), outputs, scale)).toBeLessThan(Math.min(allowed, EIGHT_BIT_RMS_ERROR));
}

/** Rounding the activations to 8 bits gives about 0.01. One wrong scale among a row's groups gives more than this. */
const EIGHT_BIT_RMS_ERROR = 0.02;

const activations = [
  { kind: "silu", gateLimit: 0.4, upLimit: 0.3 },
  { kind: "swiglu-oai", gateLimit: 0.7, upLimit: 0.7, alpha: 1.702 },
  { kind: "gelu-tanh" },
  { kind: "situ", gateLimit: 0.5, upLimit: 0.8 },
  { kind: "relu2" },
];

export function backendSuite(options: BackendOptions, formats: readonly WeightFormat[]): void {
  let backend: Backend;
  beforeAll(async () => {
    backend = await openBackend({ computeThreads: 3, ...options });
  });
  afterAll(() => backend.close());

  const floats = formats.filter((format) => !isQuantized(format));
  const quantized = formats.filter(isQuantized);

  // Rows of whole superblocks, rows that end in a short block, and widths that leave a panel part empty.
  const quantizedSizes = [
    [256, 512, [1, 2, 3, 4, 5, 6, 7, 8, 13, 19, 40]],
    [32, 96, [1, 20]],
    [800, 288, [1, 25]],
  ];
  const quantizedCases = quantized.flatMap((weightFormat) =>
    quantizedSizes.map(([h, i, batches]) => ({ weightFormat, h, i, batches })),
  );

  test.each(quantizedCases)(
    "$weightFormat $h x $i matches the reference",
    async ({ weightFormat, h, i, batches }) => {
      const weights = seededWeights({ hiddenSize: h, intermediateSize: i, weightFormat });
      const expert = await backend.load(weights);
      expect(expert.kernel).toEqual(options.kernel ?? expect.any(String));
      for (const batch of batches) {
        const input = randomInput("fp32", [batch, h], batch);
        await expectCorrect(weights, input, (await backend.run([{ expert, input }])).outputs[0]);
      }
    },
  );

  test.each(activations)("$kind with biases matches the reference", async (activation) => {
    const shape = {
      hiddenSize: 64,
      intermediateSize: 96,
      weightFormat: formats[0],
      activation,
      hasBiases: true,
    };
    const weights = seededWeights(shape);
    const input = randomInput("fp32", [9, 64]);
    const { outputs } = await backend.run([{ expert: await backend.load(weights), input }]);
    await expectCorrect(weights, input, outputs[0]);
  });

  test.each(quantized)("a NaN token spoils no other in %s", async (weightFormat) => {
    const weights = seededWeights({ hiddenSize: 256, intermediateSize: 256, weightFormat });
    const expert = await backend.load(weights);
    const poison = fromFloat32(new Float32Array(256).fill(1).with(100, NaN), "fp32", [1, 256]);
    const zeros = fromFloat32(new Float32Array(256), "fp32", [1, 256]);
    const input = randomInput("bf16", [5, 256]);
    const { outputs } = await backend.run([poison, zeros, input].map((each) => ({ expert, input: each })));
    expect(toFloat32(outputs[0]).every(Number.isNaN)).toBe(true);
    expect(toFloat32(outputs[1]).every((value) => value === 0)).toBe(true);
    await expectCorrect(weights, input, outputs[2]);
  });

  // The other cases have sizes that only a float format can hold.
  if (floats.length === 0) return;

  // Sizes that fall short of, on and past the edges of panels, blocks and chunks.
  const sizes = [
    [1, 1, [1, 3]],
    [7, 3, [2]],
    [48, 96, [1, 2, 3, 4, 5, 6, 7, 8, 9, 17, 33, 257]],
    [513, 1025, [1, 11]],
    [31, 10_001, [9]],
    [10_001, 31, [9]],
  ] as const;
  const cases = floats.flatMap((dtype) => sizes.map(([h, i, batches]) => ({ dtype, h, i, batches })));

  test.each(cases)("$dtype $h x $i matches the reference", async ({ dtype, h, i, batches }) => {
    const weights = seededWeights({ hiddenSize: h, intermediateSize: i, dtype });
    const expert = await backend.load(weights);
    expect(expert.kernel).toEqual(options.kernel ?? expect.any(String));
    for (const batch of batches) {
      const input = randomInput(dtype, [batch, h], batch);
      await expectCorrect(weights, input, (await backend.run([{ expert, input }])).outputs[0]);
    }
  });

  const small = (seed: number, hiddenSize = 33) =>
    seededWeights({ hiddenSize, intermediateSize: 71, dtype: floats[0], seed });

  test("one pass serves several experts, dtypes and shapes", async () => {
    const weights = [small(1), small(2, 20)];
    const experts = [await backend.load(weights[0]), await backend.load(weights[1])];
    const unaligned = randomInput("fp32", [3, 33]);
    unaligned.data = Buffer.concat([Buffer.of(0), unaligned.data]).subarray(1);
    const inputs = [
      unaligned,
      randomInput("bf16", [2, 3, 20]),
      randomInput("fp16", [33]),
      randomInput("fp32", [1, 20]),
    ];
    const { outputs, computeMs } = await backend.run(
      inputs.map((input, i) => ({ expert: experts[i % 2], input })),
    );
    for (const [i, input] of inputs.entries()) await expectCorrect(weights[i % 2], input, outputs[i]);
    expect(computeMs).toBeGreaterThan(0);
  });

  test.each(floats)("routed %s tokens get their weighted sums, or each slot's output", async (dtype) => {
    const weightsOf = (idx: number) => seededWeights({ hiddenSize: 301, intermediateSize: 50, dtype, idx });
    const experts = await Promise.all([0, 1, 2, 3, 4].map((idx) => backend.load(weightsOf(idx))));
    // Expert 0 has more tokens than fit in a group, some tokens name an expert twice, and the last has none.
    const rows = Array.from({ length: 270 }, (_, token) => [token % 4 ? (token % 3) + 1 : -1, 0, token % 4]);
    const input = randomInput(dtype, [271, 301]);
    const summed = routingOf([...rows, [-1, -1, -1]]);
    const routings = [summed, { ...summed, weights: undefined }];
    const jobs = [...routings.map((routing) => ({ experts, input, routing })), { expert: experts[1], input }];
    for (let pass = 0; pass < 2; pass++) {
      const { outputs, expertsRead } = await backend.run(jobs);
      for (const [i, routing] of routings.entries()) {
        await expectRouted(weightsOf, input, routing, outputs[i]);
      }
      await expectCorrect(weightsOf(1), input, outputs[2]);
      expect(expertsRead).toBe(4);
    }
    for (const change of [
      { ids: summed.ids.with(0, 5) },
      { topK: 2 },
      { weights: summed.weights.subarray(1) },
    ]) {
      await expect(
        backend.run([{ experts, input, routing: { ...summed, ...change } }]),
      ).rejects.toMatchObject({ code: "invalid-input" });
    }
  });

  test("calls made at once each get their own answer", async () => {
    const expert = await backend.load(small(3));
    const inputs = [1, 2, 3, 4].map((key) => randomInput("fp32", [key, 33], key));
    const passes = await Promise.all(inputs.map((input) => backend.run([{ expert, input }])));
    for (const [i, input] of inputs.entries()) await expectCorrect(small(3), input, passes[i].outputs[0]);
  });

  test("a NaN token spoils no other, in its pass or the next", async () => {
    const expert = await backend.load(small(4));
    const poison = fromFloat32(new Float32Array(33).fill(NaN), "fp32", [1, 33]);
    const input = randomInput("fp32", [5, 33]);
    const { outputs } = await backend.run([poison, input].map((each) => ({ expert, input: each })));
    expect(toFloat32(outputs[0]).every(Number.isNaN)).toBe(true);
    await expectCorrect(small(4), input, outputs[1]);
    await expectCorrect(small(4), input, (await backend.run([{ expert, input }])).outputs[0]);
  });

  test("large inputs saturate the activation without overflowing it", async () => {
    const expert = await backend.load(small(5));
    const input = fromFloat32(
      toFloat32(randomInput("fp32", [4, 33])).map((x) => x * 1000),
      "fp32",
      [4, 33],
    );
    await expectCorrect(small(5), input, (await backend.run([{ expert, input }])).outputs[0]);
  });

  test("no tokens give no tokens; a wrong width or a foreign expert is refused", async () => {
    const expert = await backend.load(small(6));
    const run = (input: Tensor, which = expert) => backend.run([{ expert: which, input }]);
    expect((await run(randomInput("fp32", [0, 33]))).outputs[0].shape).toEqual([0, 33]);
    await expect(run(randomInput("fp32", [33, 2]))).rejects.toMatchObject({ code: "invalid-input" });
    await expect(run(randomInput("fp32", [33]), { ...expert })).rejects.toMatchObject({
      code: "invalid-input",
    });
  });

  test("an unknown weight format or dtype is refused, and never computed as another", async () => {
    const unknownFormat = { ...small(7), dtype: "fp8" as WeightFormat };
    await expect(backend.load(unknownFormat)).rejects.toMatchObject({
      code: "invalid-option",
      option: "dtype",
    });

    // These bytes would be a sound fp16 input.
    const input = { ...randomInput("fp16", [2, 33]), dtype: "int16" as DType };
    await expect(backend.run([{ expert: await backend.load(small(7)), input }])).rejects.toMatchObject({
      code: "invalid-input",
      message: expect.stringContaining('got "int16"'),
    });
  });

  test("weights that cannot fit are refused", async () => {
    const huge = seededWeights({ hiddenSize: 2 ** 22, intermediateSize: 2 ** 22 });
    await expect(backend.load(huge)).rejects.toMatchObject({ code: "insufficient-memory" });
  });
}
