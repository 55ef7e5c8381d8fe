import { command as benchExpert } from "@llmkit/bench-expert";
import { command as benchServing } from "@llmkit/bench-serving";
import { command as benchStorage } from "@llmkit/bench-storage";
import { command as captureExperiments } from "@llmkit/capture-experiments";
import { type CommandModule, UsageError } from "@llmkit/cli-kit";
import { command as profileDecode } from "@llmkit/profile-decode";
import { command as tuneExperts } from "@llmkit/tune-experts";
import { abCommand } from "./ab/command.js";
import { compareCommand } from "./compare/command.js";
import { completionCommand } from "./completion/command.js";
import { doctorCommand } from "./doctor/command.js";
import { mergeCommand } from "./merge/command.js";
import { reportCommand } from "./report/command.js";

/** Those that hand what follows `--` to a server. */
export const passingOn: CommandModule[] = [captureExperiments, tuneExperts];

export const subcommands: CommandModule[] = [
  ...[benchExpert, benchStorage, benchServing, captureExperiments, tuneExperts, profileDecode],
  ...[compareCommand, abCommand, reportCommand, mergeCommand, doctorCommand],
  completionCommand(() => command),
];

const describe = "Measure, tune and regression-check an LLM serving stack";

export const root = {
  command: "llmkit",
  // Or the help would list it among its own commands.
  describe: false,
  builder: (yargs) =>
    yargs
      .usage(`\n${describe}`)
      .example("$0 doctor", "See what works on this machine")
      .example("$0 bench-expert --repeat 5 --output old.json", "Measure")
      .example("$0 compare old.json new.json", "Exit 1 on a regression")
      .example("$0 report old.json new.json -o report.html", "Draw")
      .example("$0 COMMAND --help", "A command's flags and examples"),
  handler() {
    throw new UsageError("name a command");
  },
} satisfies CommandModule;

/** The `llmkit` command, to mount in a yargs program. */
export const command: CommandModule = {
  ...root,
  describe,
  builder: (yargs) => root.builder(yargs).command(subcommands),
};
