import { type GivenOptions, rankOptions, toolFlags } from "@llmkit/cli-kit";
import { oneOf, option } from "@llmkit/core";
import { benchmarkOptions, serverOptions, servingOptions, trustOptions } from "@llmkit/expert/option-table";

const modes = ["server", "client", "both"] as const;
type Mode = (typeof modes)[number];

const API_KEY_VARIABLE = "LLMKIT_EXPERT_API_KEY";

export const commandOptions = {
  ...benchmarkOptions,
  mode: option({
    type: oneOf(modes),
    help: "Serve experts, measure a running server, or do both in one process",
    defaultText: benchmarkOptions.mode.defaultText,
  }),
  apiKey: { ...benchmarkOptions.apiKey, defaultText: `$${API_KEY_VARIABLE}` },
  ...toolFlags,
  ...rankOptions,
};

export type CommandOptions = GivenOptions<typeof commandOptions>;

const ignoredByMode: Record<Mode, string[]> = {
  server: [
    ...Object.keys(benchmarkOptions).filter((name) => name !== "mode" && !(name in serverOptions)),
    ...Object.keys(rankOptions),
  ],
  client: [...Object.keys(servingOptions), "numWorkers"],
  both: Object.keys(trustOptions),
};

const NETWORK_OPTIONS: (keyof CommandOptions)[] = [
  "host",
  "port",
  "timeoutMs",
  "maxQueue",
  "tlsCert",
  "tlsKey",
  "metricsPort",
  "drainMs",
  "apiKey",
  "instanceId",
  "modelName",
  "bareWorker",
];

function modeOf({ mode, workers }: CommandOptions): Mode {
  return mode ?? (workers ? "client" : "both");
}

/** The given options that the mode has no use for. They are accepted, so that one command line serves both sides. */
export function ignoredOptions(options: CommandOptions): { by: string; names: string[] } {
  const mode = modeOf(options);
  const isInProcess = mode === "both" && options.inProcess;
  const names = [...ignoredByMode[mode], ...(isInProcess ? NETWORK_OPTIONS : [])];
  return {
    by: isInProcess ? "--in-process" : `--mode ${mode}`,
    names: names.filter((name) => name in options),
  };
}

/** Other users of the machine can see a flag, so the token may come from the environment. */
export function apiKeyOf({ apiKey }: CommandOptions): string | undefined {
  return apiKey ?? (process.env[API_KEY_VARIABLE]?.trim() || undefined);
}
