import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { checkDataset, type Dataset, type WorkloadOptions } from "./index.js";
import { jsonl } from "./testing.js";

function saved(content: string | Uint8Array): WorkloadOptions {
  return { datasetPath: join(scratchFolder({ data: content }), "data") };
}

async function check(content: string | Uint8Array, signal?: AbortSignal): Promise<Dataset> {
  return (await checkDataset(saved(content), signal)) as Dataset;
}

const user = { role: "user", content: "a question" };

test.each([
  [[{ custom_id: "1", body: { messages: [user] } }], true],
  [[{ prompt: "text" }, { messages: [user] }], true],
  [[{ system: "Be brief", prompt: "text" }], true],
  [[{ custom_id: "1", body: { prompt: "text" } }], false],
  [[{ conversations: [user, { role: "assistant", content: "an answer" }] }], false],
])("whether %j needs a chat route: %s", async (rows, isChat) => {
  expect((await check(jsonl(...rows))).isChat).toBe(isChat);
});

test("a synthetic workload has no dataset", async () => {
  expect(await checkDataset({})).toBeUndefined();
});

describe.each([3, 6000])("the fingerprint of %i rows", (count) => {
  const text = jsonl(...Array.from({ length: count }, (_, i) => ({ prompt: `café ${i}` })));
  const fingerprint = async (content: string | Uint8Array) => (await check(content)).fingerprint();

  test("changes with one letter of the last row", async () => {
    const changed = text.replace(`café ${count - 1}"`, `cafe ${count - 1}"`);
    expect(await fingerprint(changed)).not.toBe(await fingerprint(text));
  });

  test("does not depend on how the text was saved", async () => {
    const forms = [
      `\ufeff${text.replaceAll("\n", "\r\n")}`,
      `\n${text.replaceAll("\n", "\n\n")}`,
      text.trimEnd(),
      Buffer.from(`\ufeff${text}`, "utf16le"),
      gzipSync(text),
    ];
    const expected = await fingerprint(text);
    expect(expected).toMatch(/^[0-9a-f]{16}$/);
    expect(await Promise.all(forms.map(fingerprint))).toEqual(forms.map(() => expected));
  });
});

test("an interrupted run does not wait for a large file's fingerprint", async () => {
  const stop = new AbortController();
  const dataset = await check(jsonl({ prompt: "a" }).repeat(6000), stop.signal);
  stop.abort();
  expect(await dataset.fingerprint()).toBeUndefined();
});
