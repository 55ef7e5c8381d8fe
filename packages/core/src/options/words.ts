// The value types of switches, names and paths.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { showGiven, type ValueType } from "./value-type.js";

/** A switch. `--name` turns it on and `--no-name` turns it off. */
export const toggle: ValueType<boolean> = {
  expects: "true or false",
  parse: (text) => (text === "true" || text === "false" ? text === "true" : undefined),
  findProblem: (given) =>
    typeof given === "boolean" ? undefined : `must be true or false, got ${showGiven(given)}`,
  format: (isOn) => (isOn ? "on" : "off"),
};

/** Any text, exactly as it was typed. */
export const text: ValueType<string> = {
  placeholder: "text",
  expects: "text",
  parse: (typed) => typed,
  findProblem: (given) => (typeof given === "string" ? undefined : `must be text, got ${showGiven(given)}`),
};

/** A flag's text without the spaces around it. An empty flag is refused. */
export const word: ValueType<string> = {
  ...text,
  placeholder: "name",
  expects: "a name",
  parse: (typed) => typed.trim() || undefined,
};

/** A key or a token, which no error shows. */
export const secret: ValueType<string> = {
  ...word,
  placeholder: "key",
  isSecret: true,
  findProblem: (given) => (typeof given === "string" ? undefined : "must be text"),
};

/** A flag's path is made absolute, from the folder that the user typed in. */
export const path: ValueType<string> = {
  ...text,
  placeholder: "path",
  expects: "a path",
  parse(typed) {
    if (typed === "" || typed === "-") return undefined;
    // Shells leave the tilde of `--output=~/x` alone.
    const expanded = typed.replace(/^~(?=\/)/, () => homedir());
    const absolute = resolve(typedInFolder(), expanded);
    // A trailing slash is kept, since it says that the path is a folder.
    return typed.endsWith("/") ? `${absolute}/` : absolute;
  },
};

/** A path if something is there, and otherwise a name, such as a model's on the Hugging Face hub. */
export const pathOrName: ValueType<string> = {
  ...text,
  placeholder: "path|name",
  expects: "a path or a name",
  parse(typed) {
    const local = path.parse(typed);
    return local && existsSync(local) ? local : word.parse(typed);
  },
};

/** An executable. A bare name is left for a search of PATH, as in a shell. */
export const program: ValueType<string> = {
  ...path,
  placeholder: "program",
  parse: (typed) => (typed.includes("/") ? path.parse(typed) : word.parse(typed)),
};

/** Refuses the empty text that a program may give, which the types above accept. */
export function nonEmpty(type: ValueType<string>): ValueType<string> {
  return { ...type, findProblem: (given) => (given === "" ? "must not be empty" : type.findProblem(given)) };
}

export function oneOf<const Choice extends string>(choices: readonly Choice[]): ValueType<Choice> {
  const expects = `one of ${choices.join(", ")}`;
  return {
    placeholder: "name",
    expects,
    choices,
    parse: (typed) => choices.find((choice) => choice === typed.trim().toLowerCase()),
    findProblem: (given) =>
      choices.includes(given as Choice) ? undefined : `must be ${expects}, got ${showGiven(given)}`,
  };
}

/** `pnpm start` moves to the app's folder. Under a user's own script, the working folder is theirs to choose. */
export function typedInFolder(): string {
  const { INIT_CWD, npm_package_name, npm_lifecycle_event } = process.env;
  const viaStart = npm_lifecycle_event === "start" && npm_package_name?.startsWith("@llmkit/");
  return viaStart && INIT_CWD ? INIT_CWD : process.cwd();
}
