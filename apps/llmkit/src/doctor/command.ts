import type { CommandModule } from "@llmkit/cli-kit";

export const doctorCommand: CommandModule = { command: "doctor", describe: false, handler: () => undefined };
