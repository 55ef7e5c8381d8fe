// What llmkit's client and server tell each other beside the protocols. Other peers ignore these headers.
import { formatRanges, parseRanges } from "@llmkit/core";
import type { Holding, Layout } from "@llmkit/expert-compute";
import { dtypes } from "@llmkit/tensor";
import { z } from "zod";

/** On a request: leave this one out of the server's figures. */
export const WARMUP_HEADER = "llmkit-warmup";
/** On a health check: answer with the next header. */
export const DESCRIBE_HEADER = "llmkit-describe";
export const INFO_HEADER = "llmkit-server";
export const TIMING_HEADER = "llmkit-timing";

/** What an llmkit server computes, and how. */
export interface ServerInfo extends Layout, Holding {
  /** Present when the weights come from `seededWeights`, so that a client can make them too. */
  weights?: { generator: number; seed: number };
  /** Of one expert. */
  weightBytes: number;
  backend: string;
  device: string;
  kernel: string;
  computeThreads: number;
  numaNode?: number;
  merge: boolean;
  /** Of @llmkit/expert. */
  version: string;
  cpu: string;
  usableCpus: number;
  /** The CPU caches that its threads reach, where the system tells. */
  cacheBytes?: number;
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
  /** The tokens in that pass, other requests' included, each once for each of its experts. */
  passTokens: number;
  /** The experts whose weights that pass read. */
  passExperts: number;
}

const size = z
  .int()
  .min(1)
  .max(2 ** 24);
const text = z.string().max(200);
const ranges = z.string().transform(parseRanges).pipe(z.array(z.int()));
const infoSchema: z.ZodType<ServerInfo> = z.object({
  hiddenSize: size,
  intermediateSize: size,
  dtype: z.enum(dtypes),
  numExperts: size.max(2 ** 16),
  topK: size,
  moeLayers: ranges,
  layers: ranges,
  experts: ranges,
  weights: z.object({ generator: z.int(), seed: z.int().min(0) }).optional(),
  weightBytes: z.number().positive(),
  backend: text,
  device: text,
  kernel: text,
  computeThreads: z.int(),
  numaNode: z.int().optional(),
  merge: z.boolean(),
  version: text,
  cpu: text,
  usableCpus: z.int(),
  cacheBytes: z.number().positive().optional(),
  warnings: z.array(z.object({ code: text, message: z.string() })),
});

export function formatInfo(info: ServerInfo): string {
  const [moeLayers, layers, experts] = [info.moeLayers, info.layers, info.experts].map(formatRanges);
  // Header values must be ASCII.
  return JSON.stringify({ ...info, moeLayers, layers, experts }).replace(/[^ -~]/g, "?");
}

/** Undefined for a server that says nothing, or nothing we understand. */
export function parseInfo(header: string | null): ServerInfo | undefined {
  try {
    return header === null ? undefined : infoSchema.parse(JSON.parse(header));
  } catch {
    return undefined;
  }
}

export function formatTiming({
  serializationMs,
  queueMs,
  computeMs,
  passTokens,
  passExperts,
}: ServerTiming): string {
  return `${serializationMs.toFixed(6)} ${queueMs.toFixed(6)} ${computeMs.toFixed(6)} ${passTokens} ${passExperts}`;
}

export function parseTiming(header: string | null): ServerTiming | undefined {
  const numbers = header?.split(" ", 5).map(Number);
  if (numbers?.length !== 5 || !numbers.every((value) => value >= 0 && value < 1e12)) return undefined;
  const [serializationMs, queueMs, computeMs, passTokens, passExperts] = numbers;
  return { serializationMs, queueMs, computeMs, passTokens, passExperts };
}
