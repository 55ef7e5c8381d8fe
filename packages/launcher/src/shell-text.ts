// Writes a command as a user would type it in a POSIX shell.
import { type Masker, shellQuote } from "@llmkit/core";

const SHELL_VARIABLE_NAME = /^[A-Za-z_]\w*$/;

/** A variable in `env` whose value is undefined is one to remove. Secrets are masked. */
export function shellText(argv: string[], env: NodeJS.ProcessEnv, masker: Masker): string {
  const removals: string[] = [];
  const assignments: string[] = [];
  for (const [name, value] of Object.entries(env)) {
    if (value === undefined) removals.push("-u", shellQuote(name));
    else assignments.push(`${shellQuote(name)}=${quoteMasked(value, masker.maskVariable(name, value))}`);
  }
  const commandWords = masker.maskArguments(argv).map((masked, index) => quoteMasked(argv[index], masked));
  const text = [...removals, ...assignments, ...commandWords].join(" ");

  // A shell's own syntax can neither remove a variable nor set one with an odd name.
  const hasOddName = Object.keys(env).some((name) => !SHELL_VARIABLE_NAME.test(name));
  return removals.length > 0 || hasOddName ? `env ${text}` : text;
}

/** The masker may have turned the home folder into `~`, which a shell expands only outside quotes. */
function quoteMasked(original: string, masked: string): string {
  const startsAtHome = original.startsWith("/") && /^~\/./.test(masked);
  return startsAtHome ? `~/${shellQuote(masked.slice("~/".length))}` : shellQuote(masked);
}
