import {
  type BackendOptions,
  checkBackendOptions,
  checkChosen,
  countUp,
  type Holding,
  type Layout,
  type ModelOptions,
} from "@llmkit/expert-compute";
import { checkInteger, expertDefaults, integerOption, invalidOption } from "../options.js";
import { checkHost } from "../rpc/listen.js";
import { type Guard, guardOf, type ServerSecurity } from "../rpc/security.js";
import type { LoadOptions } from "./held.js";

/**
 * `signal` cancels the start only; a started server runs until it is closed. Where `dtype` or `topK` is given,
 * requests of v1 and v2 must keep to it.
 */
export interface ExpertServerOptions extends BackendOptions, ModelOptions, ServerSecurity, LoadOptions {
  /** Default `localhost`. `0.0.0.0` or `::` listens on every interface. */
  host?: string;
  /** 0 picks a free one. */
  port?: number;
  /** Fixes the weights, unless they come from a checkpoint. */
  seed?: number;
  /** Those that this worker holds. Default: all. */
  layers?: readonly number[];
  experts?: readonly number[];
  /** Requests of v1 and v2 must name it. v2 can name only a number. */
  instanceId?: string;
  /** Answers v1 as Expert Kit's workers do, `[tokens, hidden]` for one expert a token, and not as its controller. */
  bareWorker?: boolean;
  /** Whether requests that are waiting share a pass. Default true. */
  merge?: boolean;
  /** Requests in the server at once. More are told that it is busy. */
  maxQueue?: number;
  /** How long `close` waits for the requests in progress. */
  drainMs?: number;
  /** Serves Prometheus metrics at `/metrics` there. 0 picks a free one. */
  metricsPort?: number;
}

export interface ServerSettings {
  host: string;
  port: number;
  seed: number;
  maxQueue: number;
  drainMs: number;
  guard: Guard;
}

export function checkServerOptions(options: Omit<ExpertServerOptions, keyof ModelOptions>): ServerSettings {
  checkBackendOptions(options);
  const [port, seed, maxQueue, drainMs] = (["port", "seed", "maxQueue", "drainMs"] as const).map((name) =>
    integerOption(options, name),
  );
  if (
    options.metricsPort !== undefined &&
    checkInteger("metricsPort", options.metricsPort) === port &&
    port !== 0
  )
    throw invalidOption("metricsPort", `metricsPort must be another than the server's port, ${port}`);
  const host = checkHost(options.host ?? expertDefaults.host);
  return { host, port, seed, maxQueue, drainMs, guard: guardOf(options) };
}

export function holdingOf({ moeLayers, numExperts }: Layout, { layers, experts }: Partial<Holding>): Holding {
  return {
    layers: checkChosen("layers", layers ?? moeLayers, moeLayers),
    experts: checkChosen("experts", experts ?? countUp(numExperts), countUp(numExperts)),
  };
}
