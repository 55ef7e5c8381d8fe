import type { CommandModule } from "@llmkit/cli-kit";

export const reportCommand: CommandModule = { command: "report", describe: false, handler: () => undefined };
