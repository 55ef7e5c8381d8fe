import type { CommandModule } from "@llmkit/cli-kit";

export const mergeCommand: CommandModule = { command: "merge", describe: false, handler: () => undefined };
