import { setTimeout } from "node:timers/promises";
import { LoadError } from "../error.js";
import { isObject } from "../wire/request.js";
import type { Tokenizer } from "../workloads/types.js";
import { type ControlReply, control, controlIfAny, controlProblem } from "./control.js";
import type { Target } from "./target.js";

const LOADING_WAIT_MS = 60_000;
const POLL_MS = 250;

export type Engine = "sglang" | "vllm" | "llama-server" | "simulator";

const owners: Record<string, Engine> = {
  sglang: "sglang",
  vllm: "vllm",
  llamacpp: "llama-server",
  "llmkit-simulator": "simulator",
};

export interface Discovered {
  engine?: Engine;
  models: string[];
  simulated: boolean;
  /** The API root under which it listed its models, if it did. */
  listedAt?: string;
  /** Its answer when asked for them. */
  listing: ControlReply | Error;
}

/** Asks OpenAI's list of models what the server is. Whatever else goes wrong here, the probe request will name. */
export async function discover(
  target: Target,
  waitMs: number | undefined,
  signal?: AbortSignal,
): Promise<Discovered> {
  const started = performance.now();
  const waited = (limitMs: number): boolean => performance.now() - started >= limitMs;
  for (;;) {
    const { listing: reply, listedAt } = await listModels(target, signal);
    signal?.throwIfAborted();
    // A server that says it is loading is waited for; an absent one only on request, so that a typo fails at once.
    const isLoading = !(reply instanceof Error) && reply.status === 503 && /load|start/i.test(reply.text);
    const isUp = !(reply instanceof Error) && reply.status !== 503;
    if (isUp || waited(waitMs ?? (isLoading ? LOADING_WAIT_MS : 0))) {
      const description = reply instanceof Error ? { models: [], simulated: false } : describe(reply);
      return { ...description, listedAt, listing: reply };
    }
    await setTimeout(POLL_MS, undefined, { signal });
  }
}

type Listing = Pick<Discovered, "listing" | "listedAt">;

/** The first API root that lists models, or else what the likeliest root answered. */
async function listModels(target: Target, signal?: AbortSignal): Promise<Listing> {
  const answers: (ControlReply | Error)[] = [];
  for (const root of target.apiRoots) {
    const listing = await control(target, "/models", { root, signal }).catch((error: Error) => error);
    answers.push(listing);
    if (listing instanceof Error) break;
    if (Array.isArray(listing.json?.data)) return { listing, listedAt: root };
  }
  return { listing: answers[0] };
}

function describe({ json, headers }: ControlReply): Omit<Discovered, keyof Listing> {
  const entries = (Array.isArray(json?.data) ? json.data : []).filter((entry: unknown) => isObject(entry));
  const models = entries.map(({ id }: { id: unknown }) => id).filter((id: unknown) => typeof id === "string");
  const owner = String(entries[0]?.owned_by);
  return {
    engine: Object.hasOwn(owners, owner) ? owners[owner] : undefined,
    models,
    simulated: "llmkit-simulated" in headers,
  };
}

/** The server's own tokenizer, if it has a /tokenize route. */
export async function serverTokenizer(
  target: Target,
  model?: string,
  signal?: AbortSignal,
): Promise<Tokenizer | undefined> {
  const tokenize = async (text: string, timeoutMs: number): Promise<number[]> => {
    // llama-server reads the last two fields; SGLang and vLLM the others.
    const body = { model, prompt: text, add_special_tokens: false, content: text, add_special: false };
    const reply = await control(target, "/tokenize", { body, signal, timeoutMs }).catch(
      (error: Error) => error,
    );
    signal?.throwIfAborted();
    if (!(reply instanceof Error) && Array.isArray(reply.json?.tokens)) return reply.json.tokens;
    throw new LoadError(
      "tokenizer-unavailable",
      `the server's /tokenize failed: ${controlProblem(target, reply)}`,
      {
        option: "tokenizer",
      },
    );
  };
  const sample = await tokenize("the first word", 2000).catch(() => []);
  return sample.length > 0 ? { encode: (text) => tokenize(text, 60_000) } : undefined;
}

const infoPaths: Record<Engine, string[]> = {
  sglang: ["/server_info", "/get_server_info"],
  simulator: ["/server_info"],
  vllm: ["/version"],
  "llama-server": ["/props"],
};

/** The server's account of its settings, with its secrets masked. Null if it gives none. */
export async function serverInfo(
  target: Target,
  engine?: Engine,
  signal?: AbortSignal,
): Promise<Record<string, unknown> | null> {
  for (const path of engine ? infoPaths[engine] : ["/server_info"]) {
    const reply = await controlIfAny(target, path, { signal, timeoutMs: 2000 });
    if (isObject(reply?.json) && reply.text.length < 2 ** 20) {
      return target.secrets.serverText.maskData(reply.json);
    }
  }
  return null;
}
