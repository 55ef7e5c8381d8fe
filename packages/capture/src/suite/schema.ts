import { z } from "zod";

const SUITE_FORMAT = "llmkit-suite/1";

/** Names become parts of file names, so they can hold no separator and cannot start with a dot. */
export const NAME: RegExp = /^[A-Za-z0-9][\w.-]{0,63}$/;
const NAME_RULE =
  "must be 1 to 64 ASCII letters, digits, dots, dashes or underscores, and start with a letter or digit";
const NUMBER = /^[+-]?(\d+(_\d+)*\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const TOLERANCE = /^(\d+\.?\d*|\.\d+) ?%?$/;
const DAY_S = 86_400;

const expecting = (what: string) => ({
  error: ({ input }: { input?: unknown }) => (input === undefined ? "is required" : `must be ${what}`),
});

// The reader hands over every scalar as it was typed, so that 0.70 stays 0.70 in a flag.
const parsing = {
  text: z.string(expecting("one value, not a list or a mapping")).regex(/^[^\0]*$/, "must hold no NUL"),
  words: <List extends z.ZodType>(list: List) => list,
  number(min: number, max: number, whole = true) {
    const what = `a ${whole ? "whole " : ""}number from ${min} to ${max}`;
    return z
      .string(expecting(what))
      .transform((text) => (NUMBER.test(text) ? Number(text.replaceAll("_", "")) : Number.NaN))
      .refine(
        (value) => value >= min && value <= max && (!whole || Number.isInteger(value)),
        `must be ${what}`,
      );
  },
  choice: <const Names extends string[]>(...names: Names) =>
    z.enum(names, expecting(`one of ${names.join(", ")}`)),
  toggle: z.stringbool(expecting("true or false")),
};

// What an editor sees: YAML's own types, or a variable in their place.
const orVariable = (type: z.ZodType): z.ZodType => z.union([type, z.string().regex(/\$\{[\w.-]+\}/)]);
const published = {
  text: z.union([z.string(), z.number(), z.boolean()]),
  words: (list: z.ZodType) => z.union([list, z.string()]),
  number: (min: number, max: number, whole = true) =>
    orVariable((whole ? z.int() : z.number()).min(min).max(max)),
  choice: (...names: string[]) => orVariable(z.enum(names)),
  toggle: orVariable(z.boolean()),
};

function section<Shape extends z.ZodRawShape>(shape: Shape) {
  const keys = Object.keys(shape).join(", ");
  return z.strictObject(shape, {
    error: ({ code }) =>
      code === "unrecognized_keys" ? `unknown key; known: ${keys}` : `must be a mapping of ${keys}`,
  });
}

function build({ text, words, number, choice, toggle }: typeof parsing) {
  const list = <Item extends z.ZodType>(item: Item) =>
    z.array(item, expecting("a list")).max(1000, "must have at most 1000 items");
  const some = <Item extends z.ZodType>(item: Item) => list(item).min(1, "must not be empty");
  const mapping = <Value extends z.ZodType>(key: RegExp, rule: string, value: Value) =>
    z.record(z.string().regex(key), value, {
      error: ({ code }) => (code === "invalid_key" ? rule : "must be a mapping"),
    });
  const named = <Value extends z.ZodType>(value: Value) => mapping(NAME, NAME_RULE, value);
  const name = z.string(expecting("a name")).regex(NAME, NAME_RULE);
  const filled = text.refine((value) => value !== "", "must not be empty");
  const tokens = number(1, 10_000_000);
  const share = number(0, 1, false);

  const server = {
    model: filled.describe("A path or a name on the hub"),
    flags: words(list(text)).describe("Added to the server's command"),
    env: mapping(/^[A-Za-z_]\w*$/, "must be the name of an environment variable", text),
  };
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
    "dataset-path": filled,
    tokenizer: filled,
    "num-prompts": number(1, 1e9),
    "max-concurrency": number(1, 25_000),
    "request-rate": number(0.001, 1e6, false),
    "random-input-len": tokens,
    "random-output-len": tokens,
    "random-range-ratio": share.describe("Default 1, which fixes the lengths"),
    "gsp-num-groups": tokens,
    "gsp-prompts-per-group": tokens,
    "gsp-system-prompt-len": number(0, 10_000_000),
    "gsp-question-len": tokens,
    "gsp-output-len": tokens,
    "gsp-range-ratio": share,
    "sharegpt-output-len": tokens,
    "sharegpt-context-len": tokens,
    "output-len": tokens,
    "num-turns": number(1, 1000),
    "warmup-requests": number(0, 1e6),
    "extra-request-body": z.record(z.string(), z.unknown(), expecting("a mapping")),
  }).partial();
  const question = section({
    question: filled,
    answer: z.union([filled, some(filled)], expecting("an answer or a list of answers")),
  });
  const probes = section({
    "cache-experiment": section({ rounds: number(2, 100), rules: number(20, 100_000) }).partial(),
    determinism: section({
      rounds: number(2, 100),
      "max-tokens": tokens,
      "batch-size": number(2, 1024),
    }).partial(),
    "ttft-idle": section({ "pause-scale": number(0, 100, false) }).partial(),
    answers: section({ questions: some(question), "max-tokens": tokens }).partial(),
    greedy: section({ prompts: some(filled), "max-tokens": tokens }).partial(),
  }).partial();
  const experiment = section({
    name,
    ...section({
      ...server,
      clients: list(name).describe("Probes and loads, in the order that they run"),
      expect: choice("serves", "may-crash", "start-failure"),
      "start-error": filled.describe("Text that the log of an expected start failure must hold"),
    }).partial().shape,
  });
  const limits = section({
    experiment: filled,
    client: filled,
    tolerance: text
      .refine((value) => TOLERANCE.test(value), "must be a number or a percentage, such as 2 or 10%")
      .describe("How far from the baseline it may be, such as 2 or 10%"),
    min: number(-1e15, 1e15, false),
    max: number(-1e15, 1e15, false),
  }).partial().shape;

  return section({
    experiments: some(experiment),
    ...section({
      format: z.literal(SUITE_FORMAT, expecting(`${SUITE_FORMAT}; a later format needs a newer llmkit`)),
      name: name.describe("Default: the file's name"),
      engine: choice("sglang", "ktransformers", "vllm", "llama-server"),
      command: words(some(text)).describe(
        "Replaces the engine's program. Without an engine, it must pass on {port}",
      ),
      ...server,
      secrets: list(text).describe("More values to mask"),
      port: number(0, 65_535).describe("Default: a free one"),
      "health-path": filled,
      "base-url": filled.describe("A running server to use in place of starting one"),
      seed: number(0, Number.MAX_SAFE_INTEGER),
      "start-timeout-s": number(0.001, DAY_S, false),
      "client-timeout-s": number(0.001, DAY_S, false),
      vars: named(text),
      profiles: named(named(text)).describe("Sets of variables. The first is the default"),
      "profile-variable": filled.describe("An environment variable that chooses the profile"),
      requires: section({ "gpu-memory-gib": number(0, 1e6, false) }).partial(),
      prefetch: list(filled).describe("Models to download before the first server that uses one"),
      probes,
      loads: named(load),
      facts: list(section({ fact: filled, ...limits, equals: text.optional(), ignore: toggle.optional() })),
      timings: list(section({ timing: filled, ...limits })),
    }).partial().shape,
  });
}

export const suiteSchema: ReturnType<typeof build> = build(parsing);

export type Suite = z.output<typeof suiteSchema>;
export type ProbeSettings = Required<NonNullable<Suite["probes"]>>;
export type LoadSettings = NonNullable<Suite["loads"]>[string];

/** The content of the published `schema.json`. */
export function jsonSchema(): object {
  const schema = build(published as unknown as typeof parsing).meta({ title: "llmkit capture suite" });
  return z.toJSONSchema(schema, { reused: "ref" });
}
