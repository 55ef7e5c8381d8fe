import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { checkDataset, type Dataset, type WorkloadOptions } from "./index.js";
import { jsonl, take, textOf } from "./testing.js";

function saved(name: string, content: string): WorkloadOptions {
  return { datasetPath: join(scratchFolder({ [name]: content }), name) };
}

/** The first `count` jobs, and the warnings of a run that sent them. */
async function run(options: WorkloadOptions, count: number, usedDefaultCount = false) {
  const dataset = (await checkDataset(options)) as Dataset;
  const jobs = await take(options, count, { leftOut: dataset.leftOut });
  return { jobs, warnings: await dataset.warnings(usedDefaultCount) };
}

describe("every row is sent", () => {
  test.each([
    ["a.txt", "Why is the sky blue?\nExplain tides\nQuestion\nName a prime\n"],
    ["a.txt", '[INST] Hi [/INST]\n"open, quote\n# a heading\nPick one: prompt, text, input\nlast 5"'],
  ])("from the list %s: %j", async (name, content) => {
    const prompts = content.trim().split("\n");
    const { jobs, warnings } = await run(saved(name, content), prompts.length + 1);
    expect(jobs.map((job) => textOf(job))).toEqual([...prompts, prompts[0]]);
    expect(warnings).toEqual([]);
  });

  test.each(['third "end"', 'third 5"', "third"])(
    "from TSV with an open quote, and then %s",
    async (last) => {
      const { jobs } = await run(
        saved("a.tsv", `prompt\toutput_len\n"open quote\t4\nsecond\t5\n${last}\t6\n`),
        3,
      );
      expect(jobs.map(({ turns: [turn] }) => turn)).toEqual([
        { prompt: { text: '"open quote' }, maxTokens: 4 },
        { prompt: { text: "second" }, maxTokens: 5 },
        { prompt: { text: last }, maxTokens: 6 },
      ]);
    },
  );

  test("from a table that is saved as text", async () => {
    const { jobs } = await run(saved("a.txt", "My prompts\nprompt\toutput_len\nhi\t4\n"), 1);
    expect(jobs[0].turns).toEqual([{ prompt: { text: "hi" }, maxTokens: 4 }]);
    await expect(checkDataset(saved("a.txt", "sentence\tsize\nhi\t4\n"))).rejects.toThrow("a CSV header");
  });

  test.each([
    ["human", "chatgpt"],
    ["prompter", "bot"],
    ["Human", "Claude"],
    ["customer", "gpt"],
    ["问", "答"],
  ])("from a conversation between %s and %s", async (asker, replier) => {
    const conversations = [
      { from: "system", value: "Be brief." },
      { from: asker, value: "a question" },
      { from: replier, value: "x".repeat(40) },
    ];
    const { jobs, warnings } = await run(saved("a.json", jsonl({ conversations })), 1);
    expect(jobs[0].turns).toEqual([{ prompt: { text: "a question" }, maxTokens: 10 }]);
    expect(warnings).toEqual([]);
  });

  const call = { name: "weather", arguments: "Oslo" };
  test.each([
    { from: "function_call", value: JSON.stringify(call) },
    { role: "assistant", content: null, tool_calls: [{ id: "1", type: "function", function: call }] },
    { from: "gpt", value: "", tool_calls: [call] },
    { role: "assistant", function_call: call },
    { role: "assistant", content: [call] },
  ])("from a conversation whose only reply is the call %j", async (reply) => {
    const conversations = [{ role: "user", content: [{ type: "text", text: "a question" }] }, reply];
    const { jobs } = await run(saved("a.json", jsonl({ conversations })), 1);
    expect(jobs[0].turns).toEqual([{ prompt: { text: "a question" }, maxTokens: 10 }]);
  });
});

test.each([
  'prompt,n\n"open quote,4\nsecond,5\nthird "end",6\n',
  'prompt,n\n"open quote,4\nsecond,5\nthird 5",6\n',
  'id,prompt\n1,"open quote\n2,second\n3,"third"\n',
  'prompt\n"open quote\nsecond\nthird "end"\n',
])("an open quote does not merge the rows of %j", async (content) => {
  await expect(checkDataset(saved("a.csv", content))).rejects.toThrow(
    "line 2: an open quote joins this row to line 4",
  );
});

test("quoted cells of several lines may hold delimiters", async () => {
  const csv = await run(saved("a.csv", 'prompt,n\n"Hello, world\nbye",4\n'), 1);
  const tsv = await run(saved("a.tsv", 'prompt\tn\n"def f():\n\treturn 1"\t4\n'), 1);
  expect([textOf(csv.jobs[0]), textOf(tsv.jobs[0])]).toEqual(["Hello, world\nbye", "def f():\n\treturn 1"]);
});

describe("rows that are not sent are counted and named", () => {
  const chat = (...values: unknown[]) => ({
    conversations: values.map((value, i) => ({ from: i % 2 === 0 ? "human" : "gpt", value })),
  });

  test("above a header, and repeating it", async () => {
    const { warnings } = await run(saved("a.csv", "sep=,\nExplain tides\n\nQuestion\na\nQuestion\nb\n"), 9);
    expect(warnings).toMatchObject([
      {
        code: "rows-left-out",
        count: 2,
        message:
          "a.csv: 2 rows were left out (line 2: it is above the header on line 4; line 6: it repeats the header)",
      },
    ]);
  });

  test("the fence of a table that was copied from Markdown", async () => {
    const { jobs, warnings } = await run(saved("a.csv", "```csv\nprompt\nhi\n```\n"), 2);
    expect([jobs.map((job) => textOf(job)), warnings]).toMatchObject([["hi", "hi"], [{ count: 2 }]]);
  });

  test("once each, however often the file is read", async () => {
    const rows = [
      chat("a question", "an answer"),
      chat("unanswered"),
      chat("hi", "an answer"),
      chat([{ type: "image_url" }], "an answer"),
      chat("a question", "no"),
      chat("long ".repeat(50), "an answer"),
      chat(),
    ];
    const { warnings } = await run({ ...saved("a.json", JSON.stringify(rows)), sharegptContextLen: 20 }, 9);
    const named = (reason: string, ...items: number[]) => ({
      reason,
      count: items.length,
      rows: items.map((item) => ({ line: 1, item })),
    });
    expect(warnings).toMatchObject([{ count: 6 }]);
    expect(warnings[0]).toHaveProperty(
      "reasons",
      expect.arrayContaining([
        named("it has no user's message with a reply", 2, 7),
        named("its prompt is under 2 tokens", 3),
        named("its prompt is not plain text", 4),
        named("its reply is under 2 tokens", 5),
        named("it does not fit the context of 20 tokens", 6),
      ]),
    );
  });

  test("past the default count, but not past a count that was asked for", async () => {
    const options = saved("a.jsonl", jsonl({ prompt: "a" }).repeat(6000));
    expect((await run(options, 1000, true)).warnings).toMatchObject([
      { count: 5000, message: expect.stringContaining("line 1001 and 4999 more: a run sends 1000") },
    ]);
    expect((await run(options, 1000)).warnings).toEqual([]);
  });

  test("past the default count of a shuffled file", async () => {
    const options = saved("a.jsonl", jsonl(chat("a question", "an answer"), chat()).repeat(3000));
    expect((await run(options, 1000, true)).warnings).toMatchObject([
      { count: 5000, reasons: [{ count: 3000 }, { count: 2000 }] },
    ]);
  });
});
