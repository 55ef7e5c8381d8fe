import { describe, expect, expectTypeOf, test } from "vitest";
import { recordedVllm } from "../../../test/recorded.js";
import {
  anyEngineLog,
  anyEngineTokenizeFields,
  anyOf,
  type EngineBackend,
  type EngineName,
  engineBackends,
  engineOfBackend,
  engineOfOwner,
  engines,
  findEngine,
  findLaunchableEngine,
  type GetText,
  pythonPackages,
  pythonVersions,
  readServerSettings,
  recogniseEngine,
} from "./index.js";

function serverWith(pages: Record<string, string>): GetText {
  return async (path) => pages[path] ?? Promise.reject(new Error("HTTP 404"));
}

describe("the list", () => {
  test.each(["tgi", "", "SGLang", "constructor", "__proto__", undefined])("has nothing for %j", (name) => {
    expect(findEngine(name)).toBeUndefined();
    expect(findLaunchableEngine(name)).toBeUndefined();
    expect(engineOfOwner(name)).toBeUndefined();
    expect(engineOfBackend(name)).toBeUndefined();
  });

  test("gives no two engines the same name, owner or backend", () => {
    const names = engines.map(({ name }) => name);
    const owners = engines.flatMap(({ owner }) => owner ?? []);
    const backends = engines.flatMap((engine) => Object.keys(engine.backends ?? {}));
    for (const list of [names, owners, backends]) {
      expect(list).toEqual([...new Set(list)]);
    }
  });

  test("gives the names and backends as types", () => {
    expectTypeOf<"vllm" | "simulator">().toExtend<EngineName>();
    expectTypeOf<"tgi">().not.toExtend<EngineName>();
    expectTypeOf<"vllm-chat" | "sglang-oai">().toExtend<EngineBackend>();
    expectTypeOf<"ktransformers">().not.toExtend<EngineBackend>();
  });

  test("finds an engine by its owner and by its backends", () => {
    expect(engineOfOwner("llamacpp")?.name).toBe("llama-server");
    expect(engineOfOwner("sglang")?.name).toBe("sglang");
    expect(engineOfBackend("vllm-chat")?.defaultPort).toBe(8000);
    expect(engineBackends["vllm-chat"]).toBe("chat");
  });

  test("leaves out what an engine lacks", () => {
    expect(findEngine("llama-server")?.flushCache).toBeUndefined();
    expect(findEngine("vllm")?.noCacheFields).toBeUndefined();
    expect(findLaunchableEngine("simulator")).toBeUndefined();
  });

  test("has error marks without capturing groups, which would shift a caller's own", () => {
    expect(new RegExp(`${anyOf(anyEngineLog.errorMarks).source}|`).exec("")).toHaveLength(1);
    expect(anyOf([]).test("anything")).toBe(false);
  });

  test("joins the fields for /tokenize, and the Python packages", () => {
    expect(anyEngineTokenizeFields("a")).toMatchObject({ prompt: "a", content: "a", add_special: false });
    expect(pythonPackages.sglang).toEqual(["sglang", "sglang-kt"]);
  });
});

describe("a server's own account", () => {
  test("SGLang states its limits for one rank, at either path", async () => {
    const info = {
      tp_size: 4,
      dp_size: 2,
      quantization: null,
      kv_cache_dtype: "fp8_e4m3",
      port: 1,
      max_total_num_tokens: 1000,
      internal_states: [{ effective_max_running_requests_per_dp: 8 }],
    };
    const get = serverWith({ "/get_server_info": JSON.stringify(info) });
    expect(await findEngine("sglang")?.readLimits?.(get, {})).toEqual({
      maxKvTokens: 2000,
      maxRunning: 16,
      dpSize: 2,
      numGpus: 8,
      settings: { tp_size: 4, dp_size: 2, quantization: null, kv_cache_dtype: "fp8_e4m3" },
      hardware: { weights: "the checkpoint's", kvDtype: "fp8_e4m3", parallelism: "tp=4" },
    });
  });

  test("vLLM states each rank's cache in a metric", async () => {
    const metrics = [
      'vllm:cache_config_info{block_size="16",cache_dtype="auto",num_gpu_blocks="10"} 1.0',
      'vllm:cache_config_info{cache_dtype="auto",kv_cache_size_tokens="200"} 1.0',
    ];
    const get = serverWith({ "/metrics": metrics.join("\n") });
    expect(await findEngine("vllm")?.readLimits?.(get, {})).toEqual({
      maxKvTokens: 360,
      dpSize: 2,
      settings: { cache_dtype: "auto" },
      hardware: { kvDtype: "auto" },
    });
  });

  test("llama-server's capacity is a guess when it has several slots", async () => {
    const engine = findLaunchableEngine("llama-server");
    const props = { build_info: "b1", total_slots: 4, default_generation_settings: { n_ctx: 512 } };
    const facts = engine.describe?.(props, { meta: { n_params: 7 } }) ?? {};
    expect(facts).toEqual({ version: "b1", contextLength: 512, maxRunning: 4, parameters: 7 });
    expect(await engine.readLimits?.(serverWith({}), facts)).toEqual({
      maxKvTokens: 512,
      capacityGuess: expect.stringContaining("4 slots"),
    });
  });

  test.each(engines)("$name invents no figure for a server that says nothing", async (engine) => {
    const facts = engine.describe?.({}, {}) ?? {};
    const { settings, hardware, ...figures } = (await engine.readLimits?.(serverWith({}), facts)) ?? {};
    expect({ ...facts, ...figures, ...settings, ...hardware }).toEqual({});
  });
});

test("a Python that does not start has no versions", async () => {
  expect(await pythonVersions("/no/such/python", {})).toEqual({});
});

describe("the recorded replies of the real vLLM", () => {
  const pages = { "/metrics": recordedVllm("metrics-after.txt"), "/v1/models": recordedVllm("models.json") };
  const settingsFrom = (texts) => readServerSettings(findEngine("vllm"), serverWith(texts), {}, "tiny");
  const usual = {
    weights: "/opt/models/tiny",
    kvTokens: 65_536,
    kvDtype: "auto",
    prefixCache: true,
    dataParallelSize: 1,
  };

  test("give its pool and its cache by default", async () => {
    expect(await settingsFrom(pages)).toEqual(usual);
  });

  test("give its dtype and its limits in its development mode", async () => {
    const config = { "/server_info?config_format=json": recordedVllm("server-info.json") };
    expect(await settingsFrom({ ...pages, ...config })).toMatchObject({
      ...usual,
      dtype: "float32",
      maxRunning: 2,
      tensorParallelSize: 1,
      speculation: "ngram",
    });
  });
});

test("an owner that others share does not make a server Dynamo, nor a tag Ollama", async () => {
  const nim = serverWith({ "/openapi.json": '{"info":{"title":"NVIDIA NIM for LLMs"}}' });
  expect(await recogniseEngine({ owned_by: "nvidia" }, nim)).toBeUndefined();
  expect(await recogniseEngine({ id: "a/b:free" }, serverWith({}))).toBeUndefined();
});

test("of SGLang's many ranks, only the first one's own state is stored", () => {
  const rank = { tp_size: 8, last_gen_throughput: 3 };
  expect(findEngine("sglang").trimInfo({ tp_size: 8, internal_states: Array(64).fill(rank) })).toEqual({
    tp_size: 8,
    internal_states: [{ last_gen_throughput: 3 }],
  });
});
