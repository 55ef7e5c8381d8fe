import { expect, test } from "vitest";
import { parsedBy } from "./parse-flags.js";

test("SGLang reads the launch command as it is meant", () => {
  const sizes = ["tp_size", "attn_dp_size", "ep_size", "max_running_requests", "chunked_prefill_size"];
  const [prefill, decode] = parsedBy("sglang", 2, ["disaggregation_mode", "kv_cache_dtype", ...sizes]);
  expect([prefill, decode[0]]).toEqual([["prefill", "fp8_e4m3", 8, 4, 8, 400, 8000], "decode"]);
});
