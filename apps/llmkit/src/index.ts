import type { CommandModule } from "@llmkit/cli-kit";
import { doctorCommand } from "./doctor/command.js";
import { mergeCommand } from "./merge/command.js";
import { reportCommand } from "./report/command.js";

export const commands: CommandModule[] = [reportCommand, mergeCommand, doctorCommand];
