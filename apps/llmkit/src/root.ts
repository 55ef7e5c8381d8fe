import { type Command, defineCommand, UsageError } from "@llmkit/cli-kit";

export function rootCommand(subcommands: readonly Command[]): Command {
  return defineCommand({
    name: "llmkit",
    describe: "Measure, tune and regression-check an LLM serving stack",
    options: {},
    subcommands,
    examples: {
      doctor: "See what works on this machine",
      "bench-expert --repeat 5 --output old.json": "Measure",
      "compare old.json new.json": "Exit 1 on a regression",
      "report old.json new.json -o report.html": "Draw",
      "COMMAND --help": "A command's flags and examples",
    },
    run: () => Promise.reject(new UsageError("name a command; see llmkit --help")),
  });
}
