import { type Command, defineCommand, exitCodes } from "@llmkit/cli-kit";
import { oneOf, option } from "@llmkit/core";
import { outlinesOf } from "./outline.js";
import { shells } from "./scripts.js";

const flags = {
  shell: option({
    type: oneOf(Object.keys(shells) as (keyof typeof shells)[]),
    help: "The shell that the script is for",
    isPositional: true,
    isRequired: true,
  }),
};

/** `root` is a function, because the root command holds this one. */
export function completionCommand(root: () => Command): Command {
  return defineCommand({
    name: "completion",
    describe: "Print the script that completes commands and flags",
    options: flags,
    examples: {
      "bash > ~/.llmkit-completion.bash": "Then source that file in ~/.bashrc; likewise for zsh",
      "fish | source": "In config.fish",
    },
    async run({ shell }, { terminal }) {
      terminal.write(shells[shell](outlinesOf(root())));
      return exitCodes.done;
    },
  });
}
