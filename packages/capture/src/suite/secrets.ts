// Every place where a suite or a run's options can hold a secret.
import { homedir } from "node:os";
import { Masker, type SecretSources } from "@llmkit/core";
import type { CaptureSettings } from "../options.js";
import { programOf } from "./program.js";
import type { Suite } from "./schema.js";

/** The secrets that stand in no server's command or environment. */
export function secretsOf(suite: Suite, settings: CaptureSettings): SecretSources {
  return {
    values: namedSecrets(suite, settings),
    urls: [settings.baseUrl, suite["base-url"]],
    data: requestBodies(suite),
    inherited: { ...process.env, LLMKIT_INHERITED_API_KEY: settings.inheritedApiKey },
  };
}

export function namedSecrets({ secrets = [] }: Suite, { apiKey }: CaptureSettings): string[] {
  return apiKey ? [...secrets, apiKey] : secrets;
}

export function requestBodies({ loads = {} }: Suite): unknown[] {
  return Object.values(loads).map((load) => load["extra-request-body"]);
}

/** A server that is already running may have been started from the same suite, so its flags count there too. */
export function experimentMasker(suite: Suite, settings: CaptureSettings, index: number): Masker {
  const experiment = suite.experiments[index];
  const models = [experiment.model, settings.model, suite.model].flatMap((model) => model ?? []);
  const flags = [suite.flags, experiment.flags, settings.serverArgs].flatMap((each) => each ?? []);
  const sources = {
    ...secretsOf(suite, settings),
    argv: [...models, ...programOf(suite), ...flags],
    env: { ...suite.env, ...experiment.env },
  };
  return new Masker(sources, { home: homedir() });
}
