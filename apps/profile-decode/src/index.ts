import type { CommandModule } from "@llmkit/cli-kit";
import { plan, sweep } from "./commands.js";

/** The `profile-decode` command, to mount in a yargs program. */
export const command: CommandModule = { ...sweep, builder: (yargs) => sweep.builder(yargs).command(plan) };
