import type { CommandModule } from "@llmkit/cli-kit";
import { run, subcommands } from "./commands.js";

/** The `capture-experiments` command, to mount in a yargs program. */
export const command: CommandModule = { ...run, builder: (yargs) => run.builder(yargs).command(subcommands) };
