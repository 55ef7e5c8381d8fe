// The scripts hold every word, so that a key press starts no program.
import type { Outline } from "./outline.js";

export const shells = { bash, zsh, fish };

function bash(outlines: Outline[]): string {
  const branches = outlines.map(bashBranch);
  return `_llmkit() {
  local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]} found="" offers="" at
  for ((at = 1; at < COMP_CWORD; at++)); do
    case $found/\${COMP_WORDS[at]} in
      */--) return ;;
      ${outlines.slice(1).map(bashKeyOf).join("|")}) found=$found/\${COMP_WORDS[at]} ;;
    esac
  done
  case $found in
${branches.join("\n")}
  esac
  COMPREPLY=($(compgen -W "$offers" -- "$current"))
}
complete -o default -F _llmkit llmkit
`;
}

/** What the script's variable `found` holds once these subcommands are typed, such as `/profile-decode/plan`. */
function bashKeyOf({ path }: Outline): string {
  return path.map((name) => `/${name}`).join("");
}

/** One command's branch of the script. It offers the values of the flag before the cursor, or else flags or words. */
function bashBranch(outline: Outline): string {
  const { subcommands, flags, words } = outline;
  const lines = [`    "${bashKeyOf(outline)}") case $previous in`];
  const flagsWithFreeValue: string[] = [];
  for (const { name, values } of flags.filter(({ takesValue }) => takesValue)) {
    if (values.length > 0) lines.push(`      --${name}) offers="${values.join(" ")}" ;;`);
    else flagsWithFreeValue.push(`--${name}`);
  }
  // With no offers, bash completes file names.
  if (flagsWithFreeValue.length > 0) lines.push(`      ${flagsWithFreeValue.join("|")}) ;;`);

  const offeredFlags = flags.map(({ name }) => `--${name}`);
  const offeredWords = [...subcommands.map(({ name }) => name), ...words];
  lines.push(
    "      *) case $current in",
    `        -*) offers="${offeredFlags.join(" ")}" ;;`,
    `        *) offers="${offeredWords.join(" ")}" ;;`,
    "      esac ;;",
    "    esac ;;",
  );
  return lines.join("\n");
}

function zsh(outlines: Outline[]): string {
  return `(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
autoload -Uz bashcompinit && bashcompinit
${bash(outlines)}`;
}

function fish(outlines: Outline[]): string {
  const quoted = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;
  const seen = (names: string[]): string => `__fish_seen_subcommand_from ${names.join(" ")}`;
  const lines = outlines.flatMap(({ path, subcommands, flags, words }) => {
    // A command's completions apply once its own names are typed, and until one of its subcommands is.
    const conditions = path.map((name) => seen([name]));
    if (subcommands.length > 0) conditions.push(`not ${seen(subcommands.map(({ name }) => name))}`);
    const start = `complete -c llmkit -n '${conditions.join("; and ")}'`;
    return [
      ...subcommands.map(({ name, describe }) => `${start} -f -a ${name} -d ${quoted(describe)}`),
      ...words.map((word) => `${start} -f -a ${word}`),
      ...flags.map(({ name, describe, takesValue, values }) => {
        const freeValue = takesValue ? " -r" : "";
        const value = values.length > 0 ? ` -x -a '${values.join(" ")}'` : freeValue;
        return `${start} -l ${name}${value} -d ${quoted(describe)}`;
      }),
    ];
  });
  return `${lines.join("\n")}\n`;
}
