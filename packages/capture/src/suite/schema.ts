// The format of a suite. It is built twice from one description: with types that parse the reader's text, and with
// types that describe YAML's own values, for the JSON Schema that editors use.
import { MAX_PORT } from "@llmkit/core";
import { launchableEngineNames } from "@llmkit/engines";
import { MAX_IN_FLIGHT, MAX_REQUEST_RATE, MAX_TOKENS } from "@llmkit/load/option-table";
import { z } from "zod";

const SUITE_FORMAT = "llmkit-suite/1";

export const MAX_NAME_LENGTH = 64;
/** Names become parts of file names, so they can hold no separator and cannot start with a dot. */
export const NAME: RegExp = new RegExp(`^[A-Za-z0-9][\\w.-]{0,${MAX_NAME_LENGTH - 1}}$`);
const NAME_RULE = `must be 1 to ${MAX_NAME_LENGTH} ASCII letters, digits, dots, dashes or underscores, and start with a letter or digit`;
const NUMBER = /^[+-]?(\d+(_\d+)*\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const TOLERANCE = /^(\d+\.?\d*|\.\d+) ?%?$/;
const DAY_S = 86_400;
const MAX_LIST_ITEMS = 1000;

const expecting = (what: string) => ({
  error: ({ input }: { input?: unknown }) => (input === undefined ? "is required" : `must be ${what}`),
});

function parsedNumber(min: number, max: number, { isWhole }: { isWhole: boolean }) {
  const what = `a ${isWhole ? "whole " : ""}number from ${min} to ${max}`;
  const isValid = (value: number): boolean =>
    value >= min && value <= max && (!isWhole || Number.isInteger(value));
  return z
    .string(expecting(what))
    .transform((text) => (NUMBER.test(text) ? Number(text.replaceAll("_", "")) : Number.NaN))
    .refine(isValid, `must be ${what}`);
}

// The reader hands over every scalar as it was typed, so that 0.70 stays 0.70 in a flag.
const parsingTypes = {
  text: z.string(expecting("one value, not a list or a mapping")).regex(/^[^\0]*$/, "must hold no NUL"),
  commandLine: <List extends z.ZodType>(list: List) => list,
  integer: (min: number, max: number) => parsedNumber(min, max, { isWhole: true }),
  decimal: (min: number, max: number) => parsedNumber(min, max, { isWhole: false }),
  choice: <const Names extends string[]>(...names: Names) =>
    z.enum(names, expecting(`one of ${names.join(", ")}`)),
  toggle: z.stringbool(expecting("true or false")),
};

// What an editor sees: YAML's own types, or a variable in their place.
const orVariable = (type: z.ZodType): z.ZodType => z.union([type, z.string().regex(/\$\{[\w.-]+\}/)]);
const editorTypes = {
  text: z.union([z.string(), z.number(), z.boolean()]),
  commandLine: (list: z.ZodType) => z.union([list, z.string()]),
  integer: (min: number, max: number) => orVariable(z.int().min(min).max(max)),
  decimal: (min: number, max: number) => orVariable(z.number().min(min).max(max)),
  choice: (...names: string[]) => orVariable(z.enum(names)),
  toggle: orVariable(z.boolean()),
};

/** A mapping with these keys and no others. */
function section<Shape extends z.ZodRawShape>(shape: Shape) {
  const keys = Object.keys(shape).join(", ");
  return z.strictObject(shape, {
    error: ({ code }) =>
      code === "unrecognized_keys" ? `unknown key; known: ${keys}` : `must be a mapping of ${keys}`,
  });
}

function buildSchema({ text, commandLine, integer, decimal, choice, toggle }: typeof parsingTypes) {
  const list = <Item extends z.ZodType>(item: Item) =>
    z.array(item, expecting("a list")).max(MAX_LIST_ITEMS, `must have at most ${MAX_LIST_ITEMS} items`);
  const nonEmptyList = <Item extends z.ZodType>(item: Item) => list(item).min(1, "must not be empty");
  const mapping = <Value extends z.ZodType>(key: RegExp, rule: string, value: Value) =>
    z.record(z.string().regex(key), value, {
      error: ({ code }) => (code === "invalid_key" ? rule : "must be a mapping"),
    });
  const named = <Value extends z.ZodType>(value: Value) => mapping(NAME, NAME_RULE, value);
  const name = z.string(expecting("a name")).regex(NAME, NAME_RULE);
  const nonEmptyText = text.refine((value) => value !== "", "must not be empty");
  const tokens = integer(1, MAX_TOKENS);
  const share = decimal(0, 1);

  const server = {
    model: nonEmptyText.describe("A path or a name on the hub"),
    flags: commandLine(list(text)).describe("Added to the server's command"),
    env: mapping(/^[A-Za-z_]\w*$/, "must be the name of an environment variable", text),
  };
  // These keys are part of the published format, so they are listed here. The load's option table checks each load
  // again, and a test holds these ranges to it.
  const load = section({
    backend: choice("sglang", "openai", "openai-chat", "llama-server"),
    "dataset-name": choice(
      "random",
      "generated-shared-prefix",
      "multi-turn",
      "sharegpt",
      "custom",
      "mooncake",
    ),
    "dataset-path": nonEmptyText,
    tokenizer: nonEmptyText,
    "num-prompts": integer(1, 1e9),
    "max-concurrency": integer(1, MAX_IN_FLIGHT),
    "request-rate": decimal(0.001, MAX_REQUEST_RATE),
    "random-input-len": tokens,
    "random-output-len": tokens,
    "random-range-ratio": share.describe("Default 1, which fixes the lengths"),
    "gsp-num-groups": tokens,
    "gsp-prompts-per-group": tokens,
    "gsp-system-prompt-len": integer(0, MAX_TOKENS),
    "gsp-question-len": tokens,
    "gsp-output-len": tokens,
    "gsp-range-ratio": share,
    "sharegpt-output-len": tokens,
    "sharegpt-context-len": tokens,
    "output-len": tokens,
    "num-turns": integer(1, 1000),
    "warmup-requests": integer(0, 1e6),
    "extra-request-body": z.record(z.string(), z.unknown(), expecting("a mapping")),
  }).partial();
  const question = section({
    question: nonEmptyText,
    answer: z.union([nonEmptyText, nonEmptyList(nonEmptyText)], expecting("an answer or a list of answers")),
  });
  const probes = section({
    "cache-experiment": section({ rounds: integer(2, 100), rules: integer(20, 100_000) }).partial(),
    "kv-restore": section({
      "prompt-tokens": integer(128, 1_000_000),
      questions: integer(1, 10_000),
      "evict-tokens": integer(1, 1e10).describe("Default: a tenth more than the server's KV pool"),
      "logprob-tolerance": decimal(0, 100).describe(
        "How far rounding may move the logits. 0 allows no change",
      ),
    }).partial(),
    determinism: section({
      rounds: integer(2, 100),
      "max-tokens": tokens,
      "batch-size": integer(2, 1024),
    }).partial(),
    "ttft-idle": section({ "pause-scale": decimal(0, 100) }).partial(),
    answers: section({ questions: nonEmptyList(question), "max-tokens": tokens }).partial(),
    greedy: section({ prompts: nonEmptyList(nonEmptyText), "max-tokens": tokens }).partial(),
  }).partial();
  const experiment = section({
    name,
    ...section({
      ...server,
      clients: list(name).describe("Probes and loads, in the order that they run"),
      expect: choice("serves", "may-crash", "start-failure"),
      "start-error": nonEmptyText.describe("Text that the log of an expected start failure must hold"),
    }).partial().shape,
  });
  const limits = section({
    experiment: nonEmptyText,
    client: nonEmptyText,
    tolerance: text
      .refine((value) => TOLERANCE.test(value), "must be a number or a percentage, such as 2 or 10%")
      .describe("How far from the baseline it may be, such as 2 or 10%"),
    min: decimal(-1e15, 1e15),
    max: decimal(-1e15, 1e15),
  }).partial().shape;

  return section({
    experiments: nonEmptyList(experiment),
    ...section({
      format: z.literal(SUITE_FORMAT, expecting(`${SUITE_FORMAT}; a later format needs a newer llmkit`)),
      name: name.describe("Default: the file's name"),
      engine: choice(...launchableEngineNames),
      command: commandLine(nonEmptyList(text)).describe(
        "Replaces the engine's program. Without an engine, it must pass on {port}",
      ),
      ...server,
      secrets: list(text).describe("More values to mask"),
      port: integer(0, MAX_PORT).describe("Default: a free one"),
      "health-path": nonEmptyText,
      "base-url": nonEmptyText.describe("A running server to use in place of starting one"),
      seed: integer(0, Number.MAX_SAFE_INTEGER),
      "start-timeout-s": decimal(0.001, DAY_S),
      "client-timeout-s": decimal(0.001, DAY_S),
      vars: named(text),
      profiles: named(named(text)).describe("Sets of variables. The first is the default"),
      "profile-variable": nonEmptyText.describe("An environment variable that chooses the profile"),
      requires: section({ "gpu-memory-gib": decimal(0, 1e6) }).partial(),
      prefetch: list(nonEmptyText).describe("Models to download before the first server that uses one"),
      probes,
      loads: named(load),
      facts: list(
        section({ fact: nonEmptyText, ...limits, equals: text.optional(), ignore: toggle.optional() }),
      ),
      timings: list(section({ timing: nonEmptyText, ...limits })),
    }).partial().shape,
  });
}

export const suiteSchema: ReturnType<typeof buildSchema> = buildSchema(parsingTypes);

export type Suite = z.output<typeof suiteSchema>;
export type SuiteExperiment = Suite["experiments"][number];
export type ProbeSettings = Required<NonNullable<Suite["probes"]>>;
export type LoadSettings = NonNullable<Suite["loads"]>[string];

/** The content of the published `schema.json`. */
export function jsonSchema(): object {
  const schema = buildSchema(editorTypes as unknown as typeof parsingTypes).meta({
    title: "llmkit capture suite",
  });
  return z.toJSONSchema(schema, { reused: "ref" });
}
