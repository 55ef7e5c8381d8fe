// The flags that only the command reads. Those of the benchmark itself are in @llmkit/load's option table.
import { type GivenOptions, rankOptions, toolFlags } from "@llmkit/cli-kit";
import { inGroup, integer, option, path, toggle, word } from "@llmkit/core";
import { launchableEngines } from "@llmkit/engines";
import { DEFAULT_HOST, DEFAULT_PORT, servingOptions } from "@llmkit/load/option-table";

const otherPorts = launchableEngines
  .filter(({ defaultPort }) => defaultPort !== DEFAULT_PORT)
  .map(({ name, defaultPort }) => `${name} ${defaultPort}`);

export const serverFlags = inGroup("Server:", {
  host: option({
    type: { ...word, placeholder: "host" },
    help: "The server's host, in place of --base-url",
    default: DEFAULT_HOST,
  }),
  port: option({
    type: integer({ min: 1, max: 65_535 }),
    help: "The server's port, in place of --base-url",
    defaultText: [DEFAULT_PORT, ...otherPorts].join("; "),
  }),
  simulate: option({ type: toggle, help: "Measure a built-in simulated server" }),
});

const workloadFlags = inGroup("Workload:", {
  reusePrompts: option({
    type: toggle,
    help: "Send the same prompts in every run and repeat, with no nonce",
  }),
});

const outputFlags = inGroup("Output:", {
  ...toolFlags,
  records: option({ type: path, help: "Save one JSON line for each request to this file" }),
  sglangTable: option({ type: toggle, help: "Print SGLang's table in place of llmkit's" }),
  outputFile: option({ type: path, help: "Append SGLang's JSONL line for each repeat to this file" }),
  outputDetails: option({
    type: toggle,
    help: "Add each request's lengths, times and text to --output-file",
  }),
  // SGLang's command lines have these two, which would change nothing here.
  cacheReport: option({ type: toggle, help: "Cached tokens are always reported", isHidden: true }),
  disableTqdm: option({ type: toggle, help: "Progress is never on stdout", isHidden: true }),
});

export const commandOptions = {
  ...servingOptions,
  ...serverFlags,
  ...workloadFlags,
  ...outputFlags,
  ...rankOptions,
};

export type CommandOptions = GivenOptions<typeof commandOptions>;
