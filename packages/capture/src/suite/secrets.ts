// Every place where a suite or a run's options can hold a secret.
import { homedir } from "node:os";
import { Masker, type SecretSources } from "@llmkit/core";
import { engineProgram } from "@llmkit/launcher";
import type { CaptureOptions } from "../options.js";
import type { Suite } from "./schema.js";

/** The secrets that stand in no server's command or environment. */
export function secretsOf(suite: Suite, options: CaptureOptions): SecretSources {
  return {
    values: namedSecrets(suite, options),
    urls: [options.baseUrl, suite["base-url"]],
    data: requestBodies(suite),
    inherited: { ...process.env, LLMKIT_INHERITED_API_KEY: options.inheritedApiKey },
  };
}

export function namedSecrets({ secrets = [] }: Suite, { apiKey }: CaptureOptions): string[] {
  return [...secrets, ...(apiKey ? [apiKey] : [])];
}

export function requestBodies({ loads = {} }: Suite): unknown[] {
  return Object.values(loads).map((load) => load["extra-request-body"]);
}

/** A server that is already running may have been started from the same suite, so its flags count there too. */
export function experimentMasker(suite: Suite, options: CaptureOptions, index: number): Masker {
  const experiment = suite.experiments[index];
  const models = [experiment.model, options.model, suite.model].flatMap((model) => model ?? []);
  const flags = [suite.flags, experiment.flags, options.serverArgs].flatMap((each) => each ?? []);
  const sources = {
    ...secretsOf(suite, options),
    argv: [...models, ...(suite.command ?? (suite.engine ? engineProgram(suite.engine) : [])), ...flags],
    env: { ...suite.env, ...experiment.env },
  };
  return new Masker(sources, { home: homedir() });
}
