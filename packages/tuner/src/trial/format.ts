// How tune-experts saves its trials.
import { trialOutcomes } from "@llmkit/results";
import { z } from "zod";
import type { TrialFormat } from "../run/state.js";

const count = z.int().min(0);
const anyObject = z.looseObject({});
const speedCase = z.looseObject({
  params: anyObject,
  settings: anyObject,
  metrics: anyObject,
  repeats: z.array(anyObject),
});
const savedTrial = z.looseObject({
  number: count,
  step: count,
  value: count,
  poolTokens: count,
  outcome: z.enum(trialOutcomes),
  lines: z.array(z.string()),
  figures: z.record(z.string(), z.number()),
  doubts: z.array(z.string()),
  simulated: z.boolean(),
  startedAt: z.iso.datetime(),
  durationS: z.number(),
  log: z.string(),
  speed: z.array(speedCase).min(1).optional(),
});

export const trialFormat: TrialFormat = { name: "llmkit-tuner/1", schema: savedTrial };
