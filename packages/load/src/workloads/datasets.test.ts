import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { checkDataset, openWorkload, type WorkloadOptions } from "./index.js";
import { byWord, fakeTokenizer, jsonl, take, textOf } from "./testing.js";

const file = (content: string): WorkloadOptions => ({
  datasetPath: join(scratchFolder({ data: content }), "data"),
});
const open = (options: WorkloadOptions) => openWorkload(options, { seed: 1, overheadTokens: 0 });
const say = (role: string, content: unknown) => ({ role, content });

describe("custom", () => {
  const user = say("user", "hi");
  const parts = say("user", [{ type: "image_url", image_url: { url: "data:," } }]);

  test.each([
    [{ prompt: "hi", output_len: 7 }, { text: "hi" }, 7],
    [{ Text: "hi", maxTokens: "7" }, { text: "hi" }, 7],
    [{ input: "hi", max_tokens: null }, { text: "hi" }, 9],
    [{ instruction: "Add", input: "1 2", output: "3" }, { text: "Add\n\n1 2" }, 9],
    [{ instruction: "Sing", input: "" }, { text: "Sing" }, 9],
    [{ turns: ["hi", "again"] }, { text: "hi" }, 9],
    [{ system: "Be brief", question: "hi" }, { messages: [say("system", "Be brief"), user] }, 9],
    [{ messages: [user, say("assistant", "hello")] }, { messages: [user] }, 9],
    [{ system: "Be brief", messages: [user] }, { messages: [say("system", "Be brief"), user] }, 9],
    [{ messages: [parts] }, { messages: [parts] }, 9],
    [{ custom_id: "1", body: { messages: [user], max_completion_tokens: 7 } }, { messages: [user] }, 7],
    [{ messages: [user], tools: ["search"] }, { messages: [user] }, 9],
    [
      { messages: [user], tools: '[{"name": "f"}]' },
      { messages: [user], toolFields: { tools: [{ type: "function", function: { name: "f" } }] } },
      9,
    ],
    [
      { messages: [user], functions: [{ name: "f" }], function_call: "auto" },
      { messages: [user], toolFields: { functions: [{ name: "f" }], function_call: "auto" } },
      9,
    ],
    [{ input_ids: [0, 5], sampling_params: { max_new_tokens: 7 } }, { ids: [0, 5] }, 7],
    [{ prompt: [0, 5] }, { ids: [0, 5] }, 9],
  ])("reads %j", async (row, prompt, maxTokens) => {
    expect(await take({ ...file(jsonl(row)), outputLen: 9 }, 1)).toEqual([
      { turns: [{ prompt, maxTokens }] },
    ]);
  });

  test.each([
    [
      { id: 1, body_text: "x" },
      'the row needs a field such as prompt, text, input or messages, but has "id"',
    ],
    [{ prompt: " " }, "prompt is empty"],
    [{ prompt: { a: 1 } }, "prompt must be text, got an object"],
    [{ prompt: "x", max_tokens: 0 }, "max_tokens must be a plain whole number from 1"],
    [{ prompt: "x", max_tokens: "1.000" }, "max_tokens must be a plain whole number"],
    [{ input_ids: [1, -1] }, "input_ids must be a list of token ids"],
    [{ messages: "hi" }, 'messages must be a JSON list, got "hi"'],
    [{ messages: [{ role: "user" }] }, "messages[0] must have a role and content"],
    [{ messages: [] }, "the conversation has no user message"],
  ])("names the line of %j", async (row, problem) => {
    const options = file(`${jsonl({ prompt: "fine" })}\n${jsonl(row)}`);
    await expect(checkDataset(options)).rejects.toMatchObject({
      code: "bad-dataset",
      message: expect.stringContaining(`${options.datasetPath}, line 3: ${problem}`),
    });
  });

  test("sends each row once by default, and keeps the folder out of its params", async () => {
    const workload = await open(file(jsonl({ prompt: "a" }, { prompt: "b" })));
    expect(workload.defaultCount).toBe(2);
    expect(workload.params).toEqual({
      dataset: "custom",
      datasetFile: "data",
      outputLen: 256,
      numTurns: 1,
      tokenizePrompt: false,
    });
    expect((await open(file(jsonl({ prompt: "a" }).repeat(1500)))).defaultCount).toBe(1000);
  });

  test("a nonce leads every prompt, and changes on each cycle", async () => {
    const options = file(jsonl({ prompt: "a" }, { prompt: "b" }));
    expect((await take(options, 3)).map((job) => textOf(job))).toEqual(["a", "b", "a"]);
    const jobs = [...(await take(options, 3, { nonce: "1" })), ...(await take(options, 1, { nonce: "2" }))];
    const [leads, texts] = [0, 1].map((part) => jobs.map((job) => textOf(job).split("\n")[part]));
    expect(texts).toEqual(["a", "b", "a", "a"]);
    expect(leads.map((lead) => leads.indexOf(lead))).toEqual([0, 0, 2, 3]);
  });

  test("a nonce also leads messages, parts and ids", async () => {
    const options = file(
      jsonl({ messages: [say("system", "s"), user] }, { messages: [parts] }, { prompt: [1, 2] }),
    );
    expect((await take(options, 3, { nonce: "1" })).map((job) => job.turns[0].prompt)).toEqual([
      { messages: [say("system", expect.stringMatching(/^[a-z ]+\ns$/)), user] },
      { messages: [say("user", [{ type: "text", text: expect.any(String) }, ...(parts.content as [])])] },
      { ids: [...Array(4).fill(expect.any(Number)), 1, 2] },
    ]);
  });

  test("with several turns, the recorded replies are left out", async () => {
    const system = say("system", "s");
    const second = say("user", "more");
    const messages = [
      system,
      user,
      say("assistant", "x"),
      second,
      say("assistant", "y"),
      say("user", "last"),
    ];
    const [job] = await take({ ...file(jsonl({ messages })), numTurns: 2 }, 1);
    expect(job.turns.map((turn) => turn.prompt)).toEqual([
      { messages: [system, user] },
      { messages: [second] },
    ]);
  });

  test("text can go as ids, and messages cannot", async () => {
    const options = { ...file(jsonl({ prompt: "a b b" }, { messages: [user] })), tokenizePrompt: true };
    const [job] = await take(options, 1, { tokenizer: fakeTokenizer(byWord) });
    expect(job.turns[0].prompt).toEqual({ ids: [0, 1, 1] });
    await expect(checkDataset(options)).rejects.toThrow("line 2: messages cannot be sent as token ids");
  });

  test("in a big file, a late bad line is found by the run and not by the check", async () => {
    const options = file(`${jsonl({ prompt: "x".repeat(2 ** 16) }).repeat(70)}{oops}\n`);
    await checkDataset(options);
    await expect(take(options, 300)).rejects.toThrow("line 71: not valid JSON");
  });

  test("stops with the signal's reason", async () => {
    const reason = new Error("enough");
    await expect(checkDataset(file(jsonl({ prompt: "a" })), AbortSignal.abort(reason))).rejects.toBe(reason);
  });
});

describe("sharegpt", () => {
  const chat = (...values: string[]) => ({
    conversations: values.map((value, i) => ({ from: i % 2 === 0 ? "human" : "gpt", value })),
  });
  const array = (...rows: unknown[]) => file(JSON.stringify(rows, null, 2));

  test("output lengths are the replies', counted or else estimated", async () => {
    const options = array(chat("first question", "a b c d e f g h"));
    const tokenizer = fakeTokenizer(byWord);
    expect((await take(options, 1, { tokenizer }))[0].turns).toEqual([
      { prompt: { text: "first question" }, maxTokens: 8 },
    ]);
    expect((await take(options, 1))[0].turns[0].maxTokens).toBe(4);
    expect((await open(options)).params).toMatchObject({ dataset: "sharegpt", lengths: "estimated" });
  });

  test("a fixed output length needs no tokenizing", async () => {
    const tokenizer = fakeTokenizer(byWord);
    const [job] = await take({ ...array(chat("a question", "x")), sharegptOutputLen: 3 }, 1, { tokenizer });
    expect([job.turns[0].maxTokens, tokenizer.calls]).toEqual([3, 0]);
  });

  test("skips what is unanswered, too short or too long, and a reply that comes first", async () => {
    const late = {
      conversations: [say("gpt", "left over"), ...chat("the question", "the answer").conversations],
    };
    const options = array(
      chat(),
      chat("unanswered"),
      chat("hi", "an answer"),
      chat("long ".repeat(50), "an answer"),
      late,
    );
    const jobs = await take({ ...options, sharegptContextLen: 20 }, 3);
    expect(jobs.map((job) => textOf(job))).toEqual(Array(3).fill("the question"));
    await expect(take({ ...options, sharegptContextLen: 3 }, 1)).rejects.toThrow("that fit 3 tokens");
    await expect(checkDataset(array(chat("unanswered")))).rejects.toThrow("no conversation has");
  });

  test("a cycle sends each conversation once, in the seed's order, from an array or from JSONL", async () => {
    const rows = Array.from({ length: 3000 }, (_, i) => chat(`question ${i}`, "an answer"));
    const texts = async (options: WorkloadOptions, seed: number) =>
      (await take(options, 3000, { seed })).map((job) => textOf(job));
    const order = await texts(array(...rows), 1);
    expect(new Set(order).size).toBe(3000);
    expect(await texts(file(jsonl(...rows)), 1)).toEqual(order);
    expect(await texts(array(...rows), 2)).not.toEqual(order);
  });

  test("a conversation has its nonce once, and at most the turns asked for", async () => {
    const options = array(
      chat("first one", "an answer", "second one", "an answer", "third one", "an answer"),
    );
    const [job] = await take({ ...options, numTurns: 2 }, 1, { nonce: "1" });
    expect(job.turns.map((_, i) => textOf(job, i))).toEqual([
      expect.stringMatching(/.\nfirst one$/),
      "second one",
    ]);
  });
});
