import type { Argv } from "yargs";

/** Adds examples, by their arguments, that read right whether `name` is a program or a subcommand of one. */
export function withExamples<Flags>(
  yargs: Argv<Flags>,
  name: string,
  examples: Record<string, string>,
): Argv<Flags> {
  const start = (yargs as { $0?: unknown }).$0 === name ? name : `$0 ${name}`;
  for (const [args, purpose] of Object.entries(examples)) yargs.example(`${start} ${args}`, purpose);
  return yargs;
}
