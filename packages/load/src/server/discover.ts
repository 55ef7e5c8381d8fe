// Learns what a server is from OpenAI's list of models, which names the models and, as their owner, the engine.
import { setTimeout } from "node:timers/promises";
import { isObject } from "@llmkit/core";
import { type Engine, type EngineName, type JsonObject, recogniseEngine } from "@llmkit/engines";
import { type ControlResult, control, OPTIONAL_ROUTE_TIMEOUT_MS, textGetter } from "./control.js";
import type { ServerTarget } from "./target.js";

const LOADING_WAIT_MS = 60_000;
const POLL_MS = 250;

interface ModelListing {
  /** The server's answer when it was asked for its models. */
  listing: ControlResult;
  /** The API root under which it listed them, if it did. */
  listedAt?: string;
}

export interface DiscoveredServer extends ModelListing {
  /** Undefined for a server that llmkit does not recognise. */
  engine?: Engine<EngineName>;
  models: string[];
  /** The first entry of the list, or `{}`. */
  firstModel: JsonObject;
  simulated: boolean;
}

/** Waits up to `waitMs` for the server. It throws only for an abort: the probe names whatever else is wrong. */
export async function discover(
  target: ServerTarget,
  waitMs: number | undefined,
  signal?: AbortSignal,
): Promise<DiscoveredServer> {
  const startedAt = performance.now();
  for (;;) {
    const { listing, listedAt } = await listModels(target, signal);
    signal?.throwIfAborted();
    const isUp = !(listing instanceof Error) && listing.status !== 503;
    // A server that says it is loading is waited for. An absent one is only on request, so that a typo fails at once.
    const limitMs = waitMs ?? (isLoading(listing) ? LOADING_WAIT_MS : 0);
    if (isUp || performance.now() - startedAt >= limitMs) {
      const described = readListing(listing);
      const get = textGetter(target, { signal, timeoutMs: OPTIONAL_ROUTE_TIMEOUT_MS });
      return { ...described, engine: await recogniseEngine(described.firstModel, get), listing, listedAt };
    }
    await setTimeout(POLL_MS, undefined, { signal });
  }
}

/** The first API root that lists models, or else what the likeliest root answered. */
async function listModels(target: ServerTarget, signal?: AbortSignal): Promise<ModelListing> {
  const answers: ControlResult[] = [];
  for (const root of target.apiRoots) {
    const listing = await control(target, "/models", { root, signal });
    answers.push(listing);
    if (listing instanceof Error) break;
    if (Array.isArray(listing.json?.data)) return { listing, listedAt: root };
  }
  return { listing: answers[0] };
}

function isLoading(listing: ControlResult): boolean {
  return !(listing instanceof Error) && listing.status === 503 && /load|start/i.test(listing.text);
}

function readListing(listing: ControlResult): Omit<DiscoveredServer, keyof ModelListing | "engine"> {
  if (listing instanceof Error) return { models: [], firstModel: {}, simulated: false };
  const data: unknown[] = Array.isArray(listing.json?.data) ? listing.json.data : [];
  const entries = data.filter(isObject);
  return {
    firstModel: entries[0] ?? {},
    models: entries.map(({ id }) => id).filter((id) => typeof id === "string"),
    simulated: "llmkit-simulated" in listing.headers,
  };
}
