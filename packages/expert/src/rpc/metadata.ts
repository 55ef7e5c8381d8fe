// What llmkit's client and server tell each other beside the protocols. Other peers ignore these headers.
import { formatRanges, parseRanges } from "@llmkit/core";
import {
  activationKinds,
  formatsInMix,
  type Holding,
  type Layout,
  weightFormats,
} from "@llmkit/expert-compute";
import { severityOf, type Warning } from "@llmkit/results";
import { dtypes } from "@llmkit/tensor";
import { z } from "zod";

/** On a request: leave this one out of the server's figures. */
export const WARMUP_HEADER = "llmkit-warmup";
/** On a health check: answer with `INFO_HEADER`. */
export const DESCRIBE_HEADER = "llmkit-describe";
/** On a reply: a `ServerInfo` as JSON. */
export const INFO_HEADER = "llmkit-server";
/** On a reply: a `ServerTiming` as six numbers. */
export const TIMING_HEADER = "llmkit-timing";

/** What an llmkit server computes, and how. */
export interface ServerInfo extends Layout, Holding {
  /** Present when the weights come from `seededWeights`, so that a client can make them too. */
  weights?: { generator: number; seed: number };
  /** The mean size of one expert's weights, as the backend stores them. */
  weightBytes: number;
  backend: string;
  device: string;
  kernel: string;
  computeThreads: number;
  numaNode?: number;
  merge: boolean;
  /** The version of @llmkit/expert. */
  version: string;
  cpu: string;
  usableCpus: number;
  /** The CPU caches that its threads reach, or its GPU's L2 cache, where that is known. */
  cacheBytes?: number;
  /** Fallbacks taken and hardware left unused. */
  warnings: readonly Warning[];
}

/** What each worker says of itself. The entry of a worker that is not an llmkit server is undefined. */
export type WorkerInfos = readonly (ServerInfo | undefined)[];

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
  /** The size of those weights. A server of an earlier release does not send it. */
  passBytes?: number;
}

// The header comes from another process, so the schema bounds every size that the client would allocate by.
const size = z
  .int()
  .min(1)
  .max(2 ** 24);
const text = z.string().max(200);
const ranges = z.string().transform(parseRanges).pipe(z.array(z.int()));
// A server of an earlier release sends its warnings without a severity.
const warning = z
  .object({
    code: text,
    severity: z.enum(["note", "inconclusive", "failure"]).optional(),
    message: z.string(),
  })
  .transform((sent) => ({ ...sent, severity: severityOf(sent) }));
const activation = z.object({
  kind: z.enum(activationKinds),
  gateLimit: z.number().optional(),
  upLimit: z.number().optional(),
  alpha: z.number().optional(),
});
const isKnownFormat = (name: string): boolean => weightFormats.some((format) => format === name);
const infoSchema: z.ZodType<ServerInfo> = z.object({
  hiddenSize: size,
  intermediateSize: size,
  dtype: z.enum(dtypes),
  weightFormat: text.refine((mix) => formatsInMix(mix).every(isKnownFormat)).optional(),
  groupSize: size.optional(),
  activation: activation.optional(),
  hasBiases: z.boolean().optional(),
  storedBytes: z.number().positive().optional(),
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
  warnings: z.array(warning),
});

export function formatInfo(info: ServerInfo): string {
  const json = JSON.stringify({
    ...info,
    moeLayers: formatRanges(info.moeLayers),
    layers: formatRanges(info.layers),
    experts: formatRanges(info.experts),
  });
  // Header values must be ASCII.
  return json.replace(/[^ -~]/g, "?");
}

/** Undefined for a server that says nothing, or nothing we understand. */
export function parseInfo(header?: string | null): ServerInfo | undefined {
  try {
    return header ? infoSchema.parse(JSON.parse(header)) : undefined;
  } catch {
    return undefined;
  }
}

const MIN_TIMING_FIELDS = 5;
const MAX_TIMING_FIELDS = 6;
/** No real time, count or size is this large, and a larger one could overflow the sums that it goes into. */
const MAX_TIMING_VALUE = 1e12;

export function formatTiming(timing: Required<ServerTiming>): string {
  const { serializationMs, queueMs, computeMs, passTokens, passExperts, passBytes } = timing;
  const times = [serializationMs, queueMs, computeMs].map((ms) => ms.toFixed(6));
  return [...times, passTokens, passExperts, passBytes].join(" ");
}

export function parseTiming(header = ""): ServerTiming | undefined {
  const numbers = header.split(" ", MAX_TIMING_FIELDS).map(Number);
  if (numbers.length < MIN_TIMING_FIELDS) return undefined;
  if (!numbers.every((value) => value >= 0 && value < MAX_TIMING_VALUE)) return undefined;
  const [serializationMs, queueMs, computeMs, passTokens, passExperts, passBytes] = numbers;
  return { serializationMs, queueMs, computeMs, passTokens, passExperts, passBytes };
}
