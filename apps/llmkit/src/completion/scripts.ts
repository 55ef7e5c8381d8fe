// The scripts hold every word, so that a key press starts no program.
import type { Outline } from "./outline.js";

export const shells = { bash, zsh, fish };

function bash(outlines: Outline[]): string {
  const keyOf = ({ path }: Outline): string => path.map((name) => `/${name}`).join("");
  const branches = outlines.map((outline) => {
    const { subcommands, flags, words } = outline;
    const valued = flags.filter(({ takesValue }) => takesValue);
    const open = valued.filter(({ values }) => values.length === 0).map(({ name }) => `--${name}`);
    return [
      `    "${keyOf(outline)}") case $previous in`,
      ...valued.flatMap(({ name, values }) =>
        values.length > 0 ? `      --${name}) offers="${values.join(" ")}" ;;` : [],
      ),
      ...(open.length > 0 ? [`      ${open.join("|")}) ;;`] : []),
      `      *) case $current in`,
      `        -*) offers="${flags.map(({ name }) => `--${name}`).join(" ")}" ;;`,
      `        *) offers="${[...subcommands.map(({ name }) => name), ...words].join(" ")}" ;;`,
      "      esac ;;",
      "    esac ;;",
    ].join("\n");
  });
  return `_llmkit() {
  local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]} found="" offers="" at
  for ((at = 1; at < COMP_CWORD; at++)); do
    case $found/\${COMP_WORDS[at]} in
      */--) return ;;
      ${outlines.slice(1).map(keyOf).join("|")}) found=$found/\${COMP_WORDS[at]} ;;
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

function zsh(outlines: Outline[]): string {
  return `(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
autoload -Uz bashcompinit && bashcompinit
${bash(outlines)}`;
}

function fish(outlines: Outline[]): string {
  const quoted = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;
  const seen = (names: string[]): string => `__fish_seen_subcommand_from ${names.join(" ")}`;
  const lines = outlines.flatMap(({ path, subcommands, flags, words }) => {
    const deeper = subcommands.length > 0 ? [`not ${seen(subcommands.map(({ name }) => name))}`] : [];
    const start = `complete -c llmkit -n '${[...path.map((name) => seen([name])), ...deeper].join("; and ")}'`;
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
