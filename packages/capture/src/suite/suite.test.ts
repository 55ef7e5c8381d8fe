import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { flagOf } from "@llmkit/core";
import { servingOptions } from "@llmkit/load/option-table";
import { afterEach, expect, test, vi } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { planCapture, writeStarterSuite } from "../index.js";
import { jsonSchema } from "./schema.js";

afterEach(() => vi.unstubAllEnvs());

const head = "engine: vllm\nmodel: m\n";
const one = "experiments:\n  - name: a\n    clients: [generate]\n";
const plan = (text, options) =>
  planCapture({ suite: join(scratchFolder({ "s.yaml": text }), "s.yaml"), ...options });
const commandOf = async (text, options) => (await plan(text, options)).experiments[0].command;
// biome-ignore lint/suspicious/noTemplateCurlyInString: a suite's own syntax
const use = (name) => "${NAME}".replace("NAME", name);

test.each([
  [`${head}experimets: []`, "3: experimets: unknown key; known: experiments,"],
  [`engine: tgi\n${one}`, "1: engine: must be one of sglang, ktransformers, vllm, llama-server"],
  [`model: m\n${one}`, "1: engine: is required, unless"],
  [`${head}port: 70000\n${one}`, "3: port: must be a whole number from 0 to 65535"],
  [`${head}format: llmkit-suite/2\n${one}`, "3: format: must be llmkit-suite/1; a later format"],
  [`${head}model: n\n${one}`, "3: model: Map keys must be unique"],
  [`${head}${one}\tflags: x`, "6: flags: Tabs are not allowed"],
  [`${head}${one}    flags: --x "open`, "6: experiments[0].flags: has a quote that is not closed"],
  [`${head}${one}    flags: --port 1`, "6: experiments[0].flags: must not hold --host or --port"],
  [`${head}${one}    model: ${use("big")}`, '6: experiments[0].model: unknown variable "big"'],
  [`${head}${one}    model: ${use("env.LLMKIT_UNSET")}`, "6: experiments[0].model: the environment variable"],
  [`${head}${one}  - name: A`, "6: experiments[1].name: is the name of an earlier experiment"],
  [`${head}${one}    expect: start-failure`, "5: experiments[0].clients: cannot run on a server that"],
  [
    `${head}${one.replace("generate", "greedy, gready")}`,
    '5: experiments[0].clients[1]: unknown client "gready"',
  ],
  [
    `${head}${one.replace("generate", "greedy, greedy")}`,
    "5: experiments[0].clients: would write a-greedy.txt",
  ],
  [`${head}${one}loads:\n  metrics: {num-prompts: 1}`, "7: loads.metrics: is the name of a built-in client"],
  [`${head}${one}loads:\n  b:\n    dataset-path: no.json`, "8: loads.b.dataset-path: no such file"],
  [`${head}${one}loads:\n  b:\n    num-prompts: 1,000`, "8: loads.b.num-prompts: must be a whole number"],
  [
    `${head}${one}facts:\n  - fact: chat tokens`,
    "7: facts[0].fact: matches no fact; known: command, generate",
  ],
  [`${head}${one}facts:\n  - {fact: "*", experiment: b}`, "7: facts[0].experiment: matches no experiment"],
  [`${head}${one}facts:\n  - {fact: "*", min: 2, max: 1}`, "7: facts[0]: has a min above its max"],
  [`${head}${one}facts:\n  - {fact: "*", tolerance: some}`, "7: facts[0].tolerance: must be a number or"],
  [`${head}${one}timings:\n  - timing: startup_s`, "7: timings[0]: needs a tolerance, a min or a max"],
  [
    `${head}${one}flags: --j {"k": 1}`,
    "6: flags: Nested mappings are not allowed in compact mappings; quote a",
  ],
  [`command: A=1 serve {port}\n${one}`, "1: command: must start with a program"],
  ["- a", "1: a suite is a mapping"],
  ["", "1: a suite is a mapping"],
  ["a: &a [*a]", "1: *a must follow the whole of its anchor"],
])("a bad suite names its file, line and key: %#", async (text, message) => {
  await expect(plan(text)).rejects.toMatchObject({
    code: "bad-suite",
    message: expect.stringContaining(`/s.yaml:${message}`),
  });
});

test.each(["../x", "/tmp/x", "a/b", "a\\b", "..", ".hidden", "a\nb", "x".repeat(65)])(
  "the name %j can reach no file",
  async (bad) => {
    const experiments = [{ name: "a" }];
    for (const part of [
      { experiments: [{ name: bad }] },
      { experiments: [{ name: use("v") }], vars: { v: bad } },
      { experiments, name: bad },
      { experiments, profiles: { [bad]: { v: "1" } } },
      { experiments, loads: { [bad]: { "num-prompts": 1 } } },
    ]) {
      const text = JSON.stringify({ engine: "vllm", model: "m", ...part });
      await expect(plan(text)).rejects.toThrow("must be 1 to 64 ASCII");
    }
  },
);

test("a suite that is too big, or that expands without end, is refused", async () => {
  await expect(plan(`#${"x".repeat(2 ** 20)}`)).rejects.toMatchObject({ code: "bad-suite" });
  const levels = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &k${n + 1} [${`*k${n},`.repeat(9)}]`);
  await expect(plan(["k0: &k0 x", ...levels].join("\n"))).rejects.toThrow(/s.yaml:1: .*alias/);
});

test("an unknown experiment, profile or variable lists the known ones", async () => {
  await expect(planCapture({ only: ["fp4"] })).rejects.toThrow(/"fp4"; known: default, .*, deterministic$/);
  await expect(planCapture({ vars: { x: "1" } })).rejects.toThrow(/"x"; known: model, fp8-model/);
  vi.stubEnv("SGLANG_KIT_PROFILE", "h100");
  await expect(planCapture()).rejects.toThrow('SGLANG_KIT_PROFILE: unknown profile "h100"; known: gb10, l4');
});

test("values stay as typed, and a variable stays one argument", async () => {
  const text = `${head}vars: {t: a b}\nflags: [--f 0.70, --n, 010]\nenv: {A: no, B: 1e3}\n${one}    flags: --j '{"k":1}' --v ${use("t")}`;
  expect(await commandOf(text, { port: 1, serverArgs: ["--last"] })).toBe(
    `A=no B=1e3 vllm serve m --host 127.0.0.1 --port 1 --f 0.70 --n 010 --j '{"k":1}' --v 'a b' --last`,
  );
  expect(await commandOf(text, { vars: { t: "$(x)" } })).toContain("--v '$(x)'");
});

test("comments in a block of flags are left out, and a suite names its own secrets", async () => {
  const flags = `flags: |\n  --a 1 # it's one\n  # --b 2\n  --c "x #y" --d a#b --licence L-123\n`;
  expect(await commandOf(`${head}${flags}secrets: [L-123]\n${one}`)).toMatch(
    / --a 1 --c 'x #y' --d 'a#b' --licence '\*\*\*'$/,
  );
});

test("a starter's model is found from the starter's folder", async () => {
  const folder = scratchFolder({ "m.gguf": "", "sub/.keep": "" });
  await writeStarterSuite(join(folder, "sub/s.yaml"), { model: relative(".", join(folder, "m.gguf")) });
  expect(readFileSync(join(folder, "sub/s.yaml"), "utf8")).toContain("model: ../m.gguf\n");
});

test.each([
  ["CRLF and a BOM", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
  ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["a document marker and empty keys", (text) => `---\n${text}env:\nloads:\n`],
])("a suite with %s reads like a clean one", async (_, save) => {
  expect(await plan(save(head + one))).toEqual(await plan(head + one));
});

test("the SGLang suite has the kit's commands under both profiles", async () => {
  const commands = async (options) =>
    Object.fromEntries((await planCapture(options)).experiments.map(({ name, command }) => [name, command]));
  const serve = (model, fraction) =>
    `sglang serve --model-path ${model} --host 127.0.0.1 --port 30000 --enable-cache-report --enable-metrics --mem-fraction-static ${fraction}`;
  const expected = (model, draft, fraction) => {
    const base = serve(model, fraction);
    const eagle = `${base} --speculative-algorithm EAGLE3 --speculative-draft-model-path ${draft} --speculative-num-steps 3 --speculative-eagle-topk 1 --speculative-num-draft-tokens 4`;
    return {
      default: base,
      "no-cuda-graph": `${base} --cuda-graph-backend-decode disabled --cuda-graph-backend-prefill disabled`,
      "no-radix-cache": `${base} --disable-radix-cache`,
      "no-overlap": `${base} --disable-overlap-schedule`,
      "small-pool": `${base} --max-total-tokens 4096`,
      fp8: `${serve(`${model}-FP8`, fraction)} --kv-cache-dtype fp8_e4m3`,
      eagle3: `SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN=1 ${eagle}`,
      "eagle3-no-env": eagle,
      "idle-probe": base,
      deterministic: `${base} --enable-deterministic-inference`,
    };
  };
  const draft = "lmsys/SGLang-EAGLE3-Qwen3-30B-A3B-Instruct-2507-SpecForge-Nex";
  const gb10 = expected("Qwen/Qwen3-30B-A3B-Instruct-2507", draft, "0.7");
  expect(await commands()).toEqual(gb10);
  vi.stubEnv("SGLANG_KIT_PROFILE", "l4");
  expect(await commands()).toEqual(expected("Qwen/Qwen3-8B", "Tengyunw/qwen3_8b_eagle3", "0.85"));
  expect(await commands({ profile: "gb10" })).toEqual(gb10);
});

test("eagle3-no-env must fail on gb10, but starts on l4", async () => {
  const expectOn = async (profile) =>
    (await planCapture({ profile, only: ["eagle3-no-env"] })).experiments[0].expect;
  expect([await expectOn("gb10"), await expectOn("l4")]).toEqual(["start-failure", "serves"]);
});

test("a running server takes the experiments that change nothing, or those that are named", async () => {
  const options = { baseUrl: "http://127.0.0.1:1" };
  const { experiments, leftOut } = await planCapture(options);
  expect([experiments.map(({ name }) => name), leftOut.length]).toEqual([["default", "idle-probe"], 8]);
  expect((await planCapture({ ...options, only: ["fp8"] })).experiments).toMatchObject([{ name: "fp8" }]);
  await expect(planCapture({ ...options, port: 1 })).rejects.toThrow("a running server cannot be changed");
});

test.each(["llama-server", "sglang", "vllm", "ktransformers"])("the starter for %s plans", async (engine) => {
  const suite = join(scratchFolder(), "mine.yaml");
  await writeStarterSuite(suite, { engine, model: "a: #b" });
  expect((await planCapture({ suite })).experiments[0].command).toContain(" 'a: #b' ");
  await expect(writeStarterSuite(suite)).rejects.toThrow("it exists");
});

test("a copy of a built-in suite plans like it", async () => {
  const suite = join(scratchFolder(), "mine.yaml");
  await writeStarterSuite(suite, { from: "sglang" });
  expect(await planCapture({ suite })).toEqual(await planCapture());
});

test("the published JSON Schema is current (run `pnpm generate`)", () => {
  const published = readFileSync(new URL("../../schema/llmkit-suite-1.json", import.meta.url), "utf8");
  expect(JSON.parse(published)).toEqual(jsonSchema());
});

test("each key of a load is a flag of bench-serving, and a number's range is that flag's", () => {
  const { properties, $defs } = jsonSchema();
  const resolved = (schema) => (schema.$ref ? resolved($defs[schema.$ref.split("/").at(-1)]) : schema);
  const keys = resolved(resolved(properties.loads).additionalProperties).properties;
  const types = new Map(
    Object.entries(servingOptions).map(([name, entry]) => [flagOf(name, entry), entry.type]),
  );
  for (const [key, schema] of Object.entries(keys)) {
    expect(types.has(key), key).toBe(true);
    const { minimum, maximum } = resolved(resolved(schema).anyOf?.[0] ?? schema);
    if (minimum !== undefined) expect(types.get(key).range, key).toBe(`from ${minimum} to ${maximum}`);
  }
});

test("a no-break space after a key is named", async () => {
  await expect(plan(`engine: vllm\nmodel:\u00a0m\n${one}`)).rejects.toThrow("has a no-break space");
});
