import { type CheckedOptions, checkOptions, type OptionsOf } from "@llmkit/core";
import {
  checkBackendOptions,
  checkChosen,
  countUp,
  ExpertError,
  type Holding,
  type Layout,
} from "@llmkit/expert-compute";
import { serverOptions, type servingOptions } from "../option-table.js";
import { type Guard, guardOf } from "../rpc/security.js";
import type { LoadOptions } from "./held-experts.js";

/**
 * `signal` cancels the start only; a started server runs until it is closed. Where `dtype` or `topK` is given,
 * requests of v1 and v2 must keep to it.
 */
export interface ExpertServerOptions extends OptionsOf<typeof serverOptions>, LoadOptions {}

/** Checked options, with the defaults filled in. */
export interface ServerSettings extends CheckedOptions<typeof serverOptions>, LoadOptions {
  guard: Guard;
}

export function serverSettingsOf(options: ExpertServerOptions): ServerSettings {
  const checked = checkOptions(serverOptions, options, ExpertError);
  checkServing(checked);
  return { ...checked, guard: guardOf(checked), signal: options.signal, onLoad: options.onLoad };
}

/** Refuses options that are each valid and do not go together. */
export function checkServing(options: CheckedOptions<typeof servingOptions> & { port: number }): void {
  checkBackendOptions(options);
  const { port, metricsPort } = options;
  if (metricsPort === port && port !== 0) {
    throw ExpertError.invalidOption("metricsPort", `must be another than the server's port, ${port}`);
  }
}

/** The layers and experts that were chosen, or else all of the model's. */
export function holdingOf({ moeLayers, numExperts }: Layout, { layers, experts }: Partial<Holding>): Holding {
  const allExperts = countUp(numExperts);
  return {
    layers: checkChosen("layers", layers ?? moeLayers, moeLayers),
    experts: checkChosen("experts", experts ?? allExperts, allExperts),
  };
}
