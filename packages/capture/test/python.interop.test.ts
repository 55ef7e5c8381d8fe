import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { askPython, python } from "../../../test/peers.js";
import { formatReport } from "../src/index.js";
import { diffOf, fakeEngine, project } from "./harness.js";

const ask = (job, question) => askPython(new URL("python_peer.py", import.meta.url), question, job);
const read = (path) => readFileSync(new URL(`../${path}`, import.meta.url), "utf8");

test("Python's jsonschema accepts the shipped suites under the published schema, and no bad one", () => {
  const good = readdirSync(new URL("../suites", import.meta.url)).map((name) =>
    parse(read(`suites/${name}`).replace("ENGINE", "vllm")),
  );
  const bad = [{ port: "high" }, { modle: "m" }, { experiments: [{ name: "../a" }] }];
  const schema = JSON.parse(read("schema/llmkit-suite-1.json"));
  const documents = [...good, ...bad.map((change) => ({ ...good[0], ...change }))];
  expect(ask("validate", { schema, documents })).toEqual([...good.map(() => true), false, false, false]);
});

test("an XML parser reads a server's text back from the JUnit file", async () => {
  const text = "]]><b>&amp;'x' ]]> é 🙂";
  const report = await diffOf(
    { "server-a.command.txt": "x" },
    { "server-a.command.txt": `${text}\0\x1b\uffff` },
  );
  expect(ask("failures", formatReport(report, "junit"))).toEqual([
    expect.stringContaining(`command = "${text.replaceAll("]]>", "]] >")}`),
  ]);
});

test("the engine's own Python gives the versions and fetches the models before the start", async () => {
  const model = "sentence-transformers/all-MiniLM-L6-v2";
  const viaPython = ["-c", "import os, sys; os.execv(sys.argv[1], sys.argv[1:])", fakeEngine];
  const { record, edit, folder, read, path } = project({});
  edit({
    command: [python, ...viaPython],
    model,
    env: { HF_HUB_CACHE: path("hub") },
    prefetch: [model, "unused/model"],
    experiments: [{ name: "a" }],
  });
  expect(await record()).toMatchObject({ verdict: "passed", warnings: [] });
  expect(JSON.parse(read("out-s/environment.json"))).toMatchObject({
    python: expect.stringMatching(/^3\.13\./),
    torch: expect.stringMatching(/^2\.14\./),
    hf_hub_offline: true,
    models: [model],
  });
  const fetched = readdirSync(`${folder}/hub`, { recursive: true }).filter((name) =>
    /\.(safetensors|bin)$/.test(name),
  );
  expect(fetched).toEqual([expect.stringMatching(/model.safetensors$/)]);
});
