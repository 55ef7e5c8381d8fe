// Finds a flag among a server's arguments.

/** Python's engines take `--max_num_seqs` for `--max-num-seqs`. */
export function isSameFlag(a: string, b: string): boolean {
  return a.startsWith("-") ? a.replaceAll("_", "-") === b.replaceAll("_", "-") : a === b;
}

/** The index of the last argument that is one of these flags, alone or with `=value`. It is -1 if none is. */
export function findFlag(args: readonly string[], spellings: readonly string[]): number {
  return args.findLastIndex(
    (arg) => arg.startsWith("-") && spellings.some((flag) => isSameFlag(flag, arg.split("=")[0])),
  );
}

/** The value that the flag at this index has, after `=` or as the next argument. Another long flag is no value. */
export function valueAt(args: readonly string[], at: number): string | undefined {
  const equalsAt = args[at].indexOf("=");
  if (equalsAt >= 0) return args[at].slice(equalsAt + 1);
  const next = args.at(at + 1);
  return next?.startsWith("--") ? undefined : next;
}
