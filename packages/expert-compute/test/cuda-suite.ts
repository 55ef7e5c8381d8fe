// The cases that the cuda backend must pass, on a GPU and on the stand-in for CUDA's libraries.
import { fromFloat32, toFloat32 } from "@llmkit/tensor";
import { describe, expect, onTestFinished, test } from "vitest";
import { openBackend } from "../src/backends/open.js";
import { seededWeights } from "../src/seeded-weights.js";
import { floatFormats, weightFormats } from "../src/weight-format.js";
import { weightsFrom } from "../src/weights.js";
import { backendSuite, expectCorrect, randomInput } from "./backend-suite.js";
import { expectRouted, routingOf } from "./layers.js";

export async function openCudaBackend(options = {}) {
  const backend = await openBackend({ backend: "cuda", ...options });
  onTestFinished(backend.close);
  return backend;
}

export function cudaSuite(): void {
  describe("the suite of every backend", () => backendSuite({ backend: "cuda" }, weightFormats));

  // The odd sizes leave rows off every boundary, and the even ones take cuBLAS's aligned kernels.
  const sizes = [
    [64, 40],
    [33, 24],
    [40, 7],
  ];
  const cases = floatFormats.flatMap((dtype) =>
    sizes.map(([hiddenSize, intermediateSize]) => ({ dtype, hiddenSize, intermediateSize })),
  );

  test.each(cases)(
    "$dtype $hiddenSize x $intermediateSize experts with uneven shares and biases",
    async (shape) => {
      const backend = await openCudaBackend();
      const weightsOf = (idx) => seededWeights({ ...shape, hasBiases: true, idx });
      const experts = await Promise.all(Array.from({ length: 12 }, (_, idx) => backend.load(weightsOf(idx))));
      // Expert 0 gets every token, 1 and 2 about half each, and the rest from 1 to 17. That makes three batches.
      const rows = Array.from({ length: 81 }, (_, token) => [
        0,
        1 + (token % 2),
        3 + Math.floor(Math.sqrt(token)),
      ]);
      const input = randomInput(shape.dtype, [rows.length, shape.hiddenSize]);
      const routing = routingOf(rows);
      const { outputs } = await backend.run([{ experts, input, routing }]);
      await expectRouted(weightsOf, input, routing, outputs[0]);
    },
  );

  test("experts of one size and unlike activations or dtypes each compute their own", async () => {
    const backend = await openCudaBackend();
    const kinds = [
      {},
      { dtype: "bf16" },
      { activation: { kind: "relu2" } },
      { activation: { kind: "silu", upLimit: 0.1 } },
    ];
    const weights = kinds.map((kind) => seededWeights({ hiddenSize: 48, intermediateSize: 32, ...kind }));
    const experts = await Promise.all(weights.map((each) => backend.load(each)));
    const input = randomInput("fp32", [3, 48]);
    const { outputs } = await backend.run(experts.map((expert) => ({ expert, input })));
    for (const [i, each] of weights.entries()) await expectCorrect(each, input, outputs[i]);
  });

  test("floats keep their dtype, and quantised or mixed weights are widened", async () => {
    const backend = await openCudaBackend();
    const shape = { hiddenSize: 256, intermediateSize: 256, dtype: "bf16" };
    const inBf16 = seededWeights(shape);
    const down = seededWeights({ ...shape, dtype: "fp16" }).stored.down;
    const mixed = weightsFrom({ ...shape, weightFormat: "bf16+fp16" }, { ...inBf16.stored, down });
    const all = [inBf16, seededWeights({ ...shape, weightFormat: "q4_k" }), mixed];
    const experts = await Promise.all(all.map((weights) => backend.load(weights)));
    expect(experts.map(({ weightBytes }) => weightBytes / (3 * 256 * 256))).toEqual([2, 4, 4]);
    const input = randomInput("fp32", [2, 256]);
    await expectCorrect(mixed, input, (await backend.run([{ expert: experts[2], input }])).outputs[0]);
  });

  test.each(["bf16", "fp16"])("a result is rounded to %s as on the CPU", async (dtype) => {
    const backend = await openCudaBackend();
    const expert = await backend.load(seededWeights({ hiddenSize: 64, intermediateSize: 64 }));
    const narrow = randomInput(dtype, [40, 64]);
    const wide = fromFloat32(toFloat32(narrow), "fp32", narrow.shape);
    const [fromNarrow] = (await backend.run([{ expert, input: narrow }])).outputs;
    const [fromWide] = (await backend.run([{ expert, input: wide }])).outputs;
    expect(toFloat32(fromNarrow)).toEqual(toFloat32(fromFloat32(toFloat32(fromWide), dtype)));
  });

  test("a GPU that is not there is refused", async () => {
    await expect(openCudaBackend({ device: "cuda:99" })).rejects.toMatchObject({
      code: "device-unavailable",
      message: expect.stringMatching(/^cuda:99 is not usable: CUDA shows \d+ GPUs?$/),
    });
  });

  test("experts that cannot fit are refused before any loads", async () => {
    const backend = await openCudaBackend();
    const shape = { hiddenSize: 7168, intermediateSize: 2048, dtype: "bf16" };
    expect(() => backend.checkRoom(shape, 15_000)).toThrow(
      /needs 1.2 TiB of memory, but .* is available on cuda:0; hold fewer/,
    );
  });
}
