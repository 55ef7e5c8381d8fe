// Splits a POSIX shell command into words, and remembers where each character came from.

export interface ShellWord {
  /** The word as the program receives it, apart from expansions. */
  text: string;
  /** For each character of `text`, its index in the command. */
  offsets: number[];
}

const OPERATOR = /[;&|<>()`\n]/;

/** Inside double quotes, a backslash escapes only these. */
const ESCAPED_IN_DOUBLE_QUOTES = /["\\$`]/;

/** One list of words for each simple command. A quote that is left open runs to the end. */
export function splitShellCommand(command: string): ShellWord[][] {
  const commands: ShellWord[][] = [[]];
  let word: ShellWord | undefined;
  let quote = "";

  const currentWord = (): ShellWord => {
    if (!word) {
      word = { text: "", offsets: [] };
      commands[commands.length - 1].push(word);
    }
    return word;
  };
  const append = (at: number): void => {
    currentWord().text += command[at];
    currentWord().offsets.push(at);
  };

  for (let at = 0; at < command.length; at++) {
    const char = command[at];
    const next = command[at + 1] ?? "";
    const escapes = char === "\\" && next !== "" && quote !== "'";
    if (escapes && next === "\n") {
      at++;
    } else if (escapes && (quote === "" || ESCAPED_IN_DOUBLE_QUOTES.test(next))) {
      at++;
      append(at);
    } else if (char === quote) {
      quote = "";
    } else if (quote !== "") {
      append(at);
    } else if (char === "'" || char === '"') {
      quote = char;
      currentWord();
    } else if (OPERATOR.test(char)) {
      word = undefined;
      commands.push([]);
    } else if (/\s/.test(char)) {
      word = undefined;
    } else {
      append(at);
    }
  }
  return commands.filter((words) => words.length > 0);
}

/** The words of all the simple commands in a line, as their programs receive them. */
export function shellWords(command: string): string[] {
  return splitShellCommand(command).flatMap((words) => words.map(({ text }) => text));
}

/** A word that a shell reads back unchanged without quotes. */
const PLAIN_WORD = /^[\w@%+:,./-][\w@%+=:,./-]*$/;

/** The word as a user would type it in a POSIX shell. */
export function shellQuote(word: string): string {
  return PLAIN_WORD.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
