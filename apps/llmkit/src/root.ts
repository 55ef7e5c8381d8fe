import { type CommandModule, UsageError } from "@llmkit/cli-kit";

export const describe = "Measure, tune and regression-check an LLM serving stack";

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
