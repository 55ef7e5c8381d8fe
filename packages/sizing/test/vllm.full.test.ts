import { expect, test } from "vitest";
import { parsedBy } from "./parse-flags.js";

test("vLLM reads the launch command as it is meant", () => {
  const sizes = ["tensor_parallel_size", "data_parallel_size", "enable_expert_parallel", "max_num_seqs"];
  const [prefill, decode] = parsedBy("vllm", 3, ["kv_transfer_config", "kv_cache_dtype", ...sizes]);
  expect(prefill).toMatchObject([
    { kv_connector: "NixlConnector", kv_role: "kv_producer" },
    "fp8",
    2,
    4,
    true,
    100,
  ]);
  expect(decode[0]).toMatchObject({ kv_role: "kv_consumer" });
});
