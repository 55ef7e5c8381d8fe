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
