import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { matrices, matrixShape } from "@llmkit/expert-compute";
import { dtypes } from "@llmkit/tensor";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startLineProcess } from "../../../test/line-process.js";
import { python } from "../../../test/peers.js";
import { expectCorrect, randomInput } from "../../expert-compute/test/backend-suite.js";
import { createExpertClient, runExpertBenchmark, seededWeights, startExpertServer } from "../src/index.js";

const shape = { hiddenSize: 48, intermediateSize: 80 };
const weights = seededWeights(shape);
let peer;
let server;

beforeAll(async () => {
  peer = startLineProcess(python, [fileURLToPath(new URL("python_peer.py", import.meta.url))]);
  server = await startExpertServer({ ...shape, port: 0 });
  const whole = matrices.map((matrix) => {
    const values = new Float32Array(48 * 80);
    weights.readRows(matrix, 0, values);
    return [matrix, [matrixShape(weights, matrix)[0], Buffer.from(values.buffer).toString("base64")]];
  });
  await peer.ask({ do: "set_weights", matrices: Object.fromEntries(whole) });
});
afterAll(() => Promise.all([peer.stop(), server.close()]));

describe("a Python client of our server", () => {
  const views = ["matrix", "vector", "3-D", "slice", "transposed", "broadcast", "empty", "over 4 MiB"];
  const rounding = { fp32: 1e-5, bf16: 2 ** -8 + 1e-5, fp16: 2 ** -11 + 1e-5 };

  test.each(dtypes.flatMap((dtype) => views.map((view) => [dtype, view])))(
    "gets PyTorch's answer for %s %s",
    async (dtype, view) => {
      const { sameForm, error } = await peer.ask({ do: "call", port: server.port, view, dtype });
      expect(sameForm).toBe(true);
      expect(error).toBeLessThan(rounding[dtype]);
    },
  );

  test.each([
    ["truncated", "INVALID_ARGUMENT"],
    ["oversized", "RESOURCE_EXHAUSTED"],
    ["vast broadcast", "RESOURCE_EXHAUSTED"],
    ["wrong width", "INVALID_ARGUMENT"],
    ["scalar", "INVALID_ARGUMENT"],
    ["integers", "INVALID_ARGUMENT"],
    ["module", "INVALID_ARGUMENT"],
    ["nothing", "INVALID_ARGUMENT"],
  ])("sending %s gets %s, and is then served, with gzip", async (kind, status) => {
    expect(await peer.ask({ do: "misuse", port: server.port, kind })).toBe(status);
    const next = await peer.ask({ do: "call", port: server.port, view: "3-D", dtype: "fp32", gzip: true });
    expect(next.error).toBeLessThan(rounding.fp32);
  });
});

describe("our client of a Python server", () => {
  const benchmark = async (failEvery) => {
    const port = await peer.ask({ do: "serve", fail_every: failEvery });
    return runExpertBenchmark({ mode: "client", port, hiddenSize: 48, numRequests: 20 });
  };

  test("gets the reference's answer in each dtype, and past 4 MiB", async () => {
    const client = createExpertClient({ port: await peer.ask({ do: "serve", fail_every: 0 }) });
    onTestFinished(client.close);
    for (const input of [
      ...dtypes.map((dtype) => randomInput(dtype, [2, 3, 48])),
      randomInput("fp32", [30_000, 48]),
    ]) {
      await expectCorrect(weights, input, (await client.forward(input)).output);
    }
  });

  test("says that it cannot verify, and leaves out what it cannot know", async () => {
    const { cases, warnings } = await benchmark(0);
    const { metrics, params, settings } = cases[0];
    expect([metrics.completed.value, metrics.verified_requests.value, settings.verified]).toEqual([
      20,
      0,
      false,
    ]);
    expect(warnings.map(({ code }) => code)).toContain("unverified");
    for (const unknown of ["compute_p50_ms", "gflops", "wrong_answers"]) {
      expect(metrics).not.toHaveProperty(unknown);
    }
    expect(params).not.toHaveProperty("intermediateSize");
  });

  test("counts failures and carries on, in a document that the published schema accepts", async () => {
    const document = await benchmark(5);
    const { metrics, complete } = document.cases[0];
    expect([metrics.completed.value, metrics.failed_requests.value, complete]).toEqual([16, 4, true]);
    expect(document.warnings[0].message).toBe("4 of 20 requests failed: UNAVAILABLE: busy, as planned (4)");
    const schema = createRequire(import.meta.url)("@llmkit/results/schema.json");
    expect(await peer.ask({ do: "validate", schema, document })).toEqual([]);
    expect(await peer.ask({ do: "validate", schema, document: { ...document, rank: -1 } })).toHaveLength(1);
  });
});
