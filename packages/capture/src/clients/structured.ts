import { z } from "zod";
import { duration, type Kind } from "./kind.js";
import { count, readRows } from "./parse.js";
import { noThinking, tenths } from "./session.js";

/** Each case's variant. A new one is a schema that the server has not compiled yet. */
const variants: Record<string, string | undefined> = {
  "no-schema": undefined,
  "new-schema": "v1",
  "same-schema-again": "v1",
  "same-schema-third": "v1",
  "another-new-schema": "v2",
};
const cases = Object.keys(variants);

const prompt = [{ role: "user", content: "Describe one data-centre GPU as a small JSON object." }];
const row = z.object({ case: z.string(), valid: z.boolean().nullable(), latency_ms: count });

function gpuSchema(variant: string): z.ZodType {
  return z.strictObject({
    name: z.string(),
    memory_gb: z.int().min(1).max(1024),
    vendor: z.enum(["nvidia", "amd", "intel", "apple"]),
    variant: z.enum([variant]),
  });
}

function fits(schema: z.ZodType, text: string): boolean {
  try {
    return schema.safeParse(JSON.parse(text)).success;
  } catch {
    return false;
  }
}

/** Whether replies obey a JSON schema, and what compiling one costs. */
export const structured: Kind = {
  async run(session) {
    await session.ask({ prompt, maxTokens: 8, stream: false, extraBody: noThinking });
    for (const [name, variant] of Object.entries(variants)) {
      const schema = variant === undefined ? undefined : gpuSchema(variant);
      const response_format = schema && {
        type: "json_schema",
        json_schema: { name: "gpu", schema: { ...z.toJSONSchema(schema), $schema: undefined } },
      };
      const startedAt = new Date();
      const reply = await session.ask({
        prompt,
        maxTokens: 128,
        stream: false,
        extraBody: { ...noThinking, response_format },
      });
      const [content, latency_ms] = [reply.text ?? "", tenths(reply.endedAtMs - reply.sentAtMs)];
      const valid = schema ? fits(schema, content) : null;
      session.printJson({
        case: name,
        latency_ms,
        completion_tokens: reply.outputTokens ?? null,
        valid,
        content,
      });
      session.addTimes(name, "e2e", [latency_ms], startedAt);
    }
  },

  async read(path) {
    const rows = await readRows(path, "case", row);
    const blind = {
      code: "blind-probe",
      message: "no reply fits its schema, so broken structured output would not show",
    };
    return {
      facts: rows.map((each) => [`${each.case} valid`, { value: each.valid ?? "n/a" }]),
      timings: rows.map((each) => [`${each.case} e2e_p50_ms`, duration(each.latency_ms, false)]),
      notes: rows.some(({ valid }) => valid) ? [] : [blind],
    };
  },

  names: () => ({
    facts: cases.map((name) => `${name} valid`),
    timings: cases.map((name) => `${name} e2e_p50_ms`),
  }),
};
