import { expect, test } from "vitest";
import { codesOf } from "../../test/harness.js";
import { limitWarnings, readLimits } from "./server-limits.js";

test.each([
  [{ tp_size: 4, pp_size: 2 }, {}, 8, []],
  [{ tp_size: 4, dp_size: 2 }, {}, 8, ["dp-mismatch"]],
  [
    { tp_size: 4, dp_size: 2, enable_dp_attention: true },
    { attentionDpSize: 2, numGpus: 2 },
    4,
    ["gpus-mismatch"],
  ],
  [{ max_total_num_tokens: 10 }, { maxKvTokens: 11 }, undefined, ["gpus-assumed", "beyond-server"]],
  [{ tp_size: 1 }, { maxRunningRequests: 9 }, 1, ["beyond-server"]],
])("a server that states %j, with the options %j", async (info, options, numGpus, codes) => {
  const server = { engine: "sglang", maxRunning: 8 };
  const limits = await readLimits({ server, get: async () => JSON.stringify(info) });
  const warnings = limitWarnings({ attentionDpSize: 1, ...options }, limits, server);
  expect([limits.numGpus, codesOf({ warnings })]).toEqual([numGpus, codes]);
});

test.each([
  [
    { tp_size: 1, dp_size: 1 },
    { maxRunning: 40, maxKvTokens: 1000, numGpus: 1 },
  ],
  [
    { tp_size: 2, dp_size: 2 },
    { maxRunning: 80, maxKvTokens: 2000, numGpus: 4 },
  ],
  [
    { tp_size: 8, dp_size: 1, attn_dp_size: 8, enable_dp_attention: true },
    { maxRunning: 320, maxKvTokens: 8000, numGpus: 8 },
  ],
])("SGLang's effective limit counts for each rank of %j", async (sizes, expected) => {
  const info = {
    ...sizes,
    max_running_requests: null,
    max_total_num_tokens: 1000,
    internal_states: [{ effective_max_running_requests_per_dp: 40 }],
  };
  const limits = await readLimits({ server: { engine: "sglang" }, get: async () => JSON.stringify(info) });
  expect(limits).toMatchObject(expected);
});

test("a server of an unknown engine is not read as if it were SGLang", async () => {
  const get = async () => JSON.stringify({ max_total_num_tokens: 1000, tp_size: 2 });
  expect(await readLimits({ server: {}, get })).toEqual({});
});
