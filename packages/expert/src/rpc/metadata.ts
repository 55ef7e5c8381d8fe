// What llmkit's client and server tell each other beside protocol v0. Other peers ignore these headers.
import { dtypes } from "@llmkit/tensor";
import { z } from "zod";
import type { ExpertShape } from "../weights.js";

/** On a request: leave this one out of the server's figures. */
export const WARMUP_HEADER = "llmkit-warmup";
export const INFO_HEADER = "llmkit-server";
export const TIMING_HEADER = "llmkit-timing";

/** What an llmkit server computes, and how. */
export interface ServerInfo extends ExpertShape {
  /** Present when the weights come from `seededWeights`, so that a client can make them too. */
  weights?: { generator: number; seed: number };
  weightBytes: number;
  backend: string;
  device: string;
  kernel: string;
  computeThreads: number;
  merge: boolean;
  /** Of @llmkit/expert. */
  version: string;
  cpu: string;
  usableCpus: number;
  /** Fallbacks taken and hardware left unused. */
  warnings: readonly { code: string; message: string }[];
}

/** Where a request's time in the server went. */
export interface ServerTiming {
  /** Decoding the input tensor and encoding the output. */
  serializationMs: number;
  /** Waiting for earlier passes, and the hand-over to and from the compute threads. */
  queueMs: number;
  /** The whole pass that the request was in. */
  computeMs: number;
  /** The tokens in that pass, other requests' included. */
  passTokens: number;
}

const size = z
  .int()
  .min(1)
  .max(2 ** 24);
const text = z.string().max(200);
const infoSchema: z.ZodType<ServerInfo> = z.object({
  hiddenSize: size,
  intermediateSize: size,
  dtype: z.enum(dtypes),
  weights: z.object({ generator: z.int(), seed: z.int().min(0) }).optional(),
  weightBytes: z.number().positive(),
  backend: text,
  device: text,
  kernel: text,
  computeThreads: z.int(),
  merge: z.boolean(),
  version: text,
  cpu: text,
  usableCpus: z.int(),
  warnings: z.array(z.object({ code: text, message: z.string() })),
});

export function formatInfo(info: ServerInfo): string {
  // Header values must be ASCII.
  return JSON.stringify(info).replace(/[^ -~]/g, "?");
}

/** Undefined for a server that says nothing, or nothing we understand. */
export function parseInfo(header: string | null): ServerInfo | undefined {
  try {
    return header === null ? undefined : infoSchema.parse(JSON.parse(header));
  } catch {
    return undefined;
  }
}

export function formatTiming({ serializationMs, queueMs, computeMs, passTokens }: ServerTiming): string {
  return `${serializationMs.toFixed(6)} ${queueMs.toFixed(6)} ${computeMs.toFixed(6)} ${passTokens}`;
}

export function parseTiming(header: string | null): ServerTiming | undefined {
  const numbers = header?.split(" ", 4).map(Number);
  if (numbers?.length !== 4 || !numbers.every((value) => value >= 0 && value < 1e12)) return undefined;
  const [serializationMs, queueMs, computeMs, passTokens] = numbers;
  return { serializationMs, queueMs, computeMs, passTokens };
}
