import { expect, test } from "vitest";
import { differences } from "./hardware.js";

const hardware = { engine: "vllm 0.36.0", url: "http://a:8000", kvTokens: 100_000 };
const measured = (id, change = {}, more = {}) => ({
  gpus: 1,
  metadata: { id, method: "server", model: "m", hardware: { ...hardware, ...change }, ...more },
});

test.each([
  ["a restart of the server", {}, { kvTokens: 99_000 }, []],
  ["another engine", {}, { engine: "sglang 1.0.1" }, ["the engine is"]],
  ["other weights or memory behind one URL", {}, { kvTokens: 160_000 }, ["the KV capacity is"]],
  ["another server", {}, { url: "http://b:8000" }, ["two servers"]],
  ["another server with the same GPU", { gpu: "h200" }, { gpu: "h200", url: "http://b:8000" }, []],
])("two measured sweeps that differ by %s", (_, prefill, decode, reasons) => {
  expect(differences(measured("a", prefill), measured("b", decode))).toEqual(
    reasons.map((reason) => expect.stringContaining(reason)),
  );
});

test("profiles that do not record their hardware are alike only if their set-up is", () => {
  const earlier = (id) => measured(id, {}, { isEarlierFormat: true, hardware: undefined });
  expect(differences(earlier("a"), earlier("a"))).toEqual([]);
  expect(differences(earlier("a"), earlier("b"))).toHaveLength(1);
  expect(differences({ gpus: 1 }, measured("a"))).toHaveLength(1);
});
