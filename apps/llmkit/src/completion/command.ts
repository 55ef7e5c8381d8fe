import { type CommandModule, openTerminal } from "@llmkit/cli-kit";
import { outlinesOf } from "./outline.js";
import { shells } from "./scripts.js";

export function completionCommand(root: () => CommandModule): CommandModule {
  return {
    command: "completion <shell>",
    describe: "Print the script that completes commands and flags",
    builder: (yargs) =>
      yargs
        .positional("shell", { type: "string", choices: Object.keys(shells) })
        .example("source <($0 completion bash)", "In ~/.bashrc; likewise zsh in ~/.zshrc")
        .example("$0 completion fish | source", "In config.fish"),
    handler({ shell }) {
      openTerminal().write(shells[shell as keyof typeof shells](outlinesOf(root())));
    },
  };
}
