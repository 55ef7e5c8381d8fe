/** The value of the last of these flags, given as `--flag value` or `--flag=value`. */
export function flagValue(args: readonly string[], names: readonly string[]): string | undefined {
  const at = args.findLastIndex((arg) => names.includes(arg.split("=")[0]));
  if (at < 0) return undefined;
  return args[at].includes("=") ? args[at].slice(args[at].indexOf("=") + 1) : args[at + 1];
}
