import { homedir } from "node:os";

// Not every flag that ends in "token" is a secret: --kt-max-deferred-experts-per-token is a count.
const secretFlag =
  /^(-hft|--token|--[\w-]*(api[-_]?keys?|(hf|hub|api|auth|access)[-_]token|secret|password))$/i;
const secretVariable = /(^|_)(KEY|API_?KEYS?|(?<!PER_)TOKEN|SECRET|PASS(WORD|WD)?)(_?\d+)?$/i;
/** As in HF_HUB_DISABLE_IMPLICIT_TOKEN=1. */
const onOrOff = /^(0|1|true|false)$/i;
/** Inside a longer value: a header, JSON or a connection string. */
const embedded =
  /(?:(?:api|account|access)[-_]?key|(?:hf|api|auth|access)[-_]token|secret|password|authorization)["']? ?[:=] ?["']?(?:(?:Basic|Bearer)(?: |%20))?([^\s"';,&]{8,})/gi;
const knownForms = [
  // How SGLang and vLLM echo a key, which may have come from a file that we never see.
  /(?<=api_key(?:=|': \[?)')[^'\s]+/,
  /(?<=\bBearer )[\w.~+/=-]{8,}/,
  /(?<=:\/\/[^\s:/@]{0,128}:)[^\s/@]{1,512}(?=@)/,
];

/** Below this length a value may well be part of an ordinary word or number. */
const DISTINCTIVE_LENGTH = 8;

/** The keys, tokens and passwords in an argument list and in the added and inherited environments. */
export function findSecrets(
  argv: readonly string[],
  added: NodeJS.ProcessEnv,
  inherited: NodeJS.ProcessEnv,
): string[] {
  const found: string[] = [];
  let flag = "";
  for (const [index, arg] of argv.entries()) {
    const [, name, value] = /^([^=]*)(?:=(.*))?$/s.exec(arg) ?? [];
    // A key may itself start with a dash, and vLLM takes several after one flag.
    const isValue = !arg.startsWith("-") || (!arg.startsWith("--") && secretFlag.test(argv[index - 1] ?? ""));
    if (!isValue) flag = value === undefined ? name : "";
    if (isValue && secretFlag.test(flag)) found.push(arg);
    // The second form is that of `env NAME=value` and `docker run -e NAME=value`.
    else if (value && (secretFlag.test(name) || isSecret(name, value, 1))) found.push(value);
  }
  for (const text of [...argv, ...Object.values(added)]) {
    for (const [, value] of text?.matchAll(embedded) ?? []) found.push(value);
  }
  for (const [env, shortest] of [
    [added, 1],
    [inherited, DISTINCTIVE_LENGTH],
  ] as const) {
    for (const [name, value = ""] of Object.entries(env)) {
      if (isSecret(name, value, shortest)) found.push(value);
    }
  }
  // llama-server takes several keys with commas between them.
  return found.flatMap((value) => [value, ...value.split(",")]);
}

function isSecret(variable: string, value: string, shortest: number): boolean {
  return (
    !variable.startsWith("-") &&
    secretVariable.test(variable) &&
    value.length >= shortest &&
    !onOrOff.test(value)
  );
}

const literally = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Replaces secrets in text with `***`, and on request the home folder with `~`. */
export class Masker {
  /** How much of the end of unfinished text could be the start of a secret. */
  readonly reach: number;
  readonly #pattern: RegExp;
  readonly #home?: RegExp;

  constructor(secrets: readonly string[], hideHome = false) {
    const home = hideHome ? homedir().replace(/\/+$/, "") : "";
    if (home) this.#home = new RegExp(`(?<![\\w.~-])${literally(home)}(?![\\w-]|\\.\\w)`, "g");
    // The log is masked a line at a time, so a secret of several lines is several secrets.
    const values = secrets.flatMap((secret) => secret.split(/[\r\n]/)).filter((value) => value.trim());
    const longestFirst = [...new Set(values)].sort((a, b) => b.length - a.length);
    const literals = longestFirst.map((value) => {
      const escaped = literally(value);
      return value.length < DISTINCTIVE_LENGTH ? `(?<![A-Za-z0-9])${escaped}(?![A-Za-z0-9])` : escaped;
    });
    this.reach = Math.max(1024, longestFirst[0]?.length ?? 0);
    this.#pattern = new RegExp([...literals, ...knownForms.map((form) => form.source)].join("|"), "g");
  }

  mask(text: string): string {
    const masked = text.replace(this.#pattern, "***");
    return this.#home ? masked.replace(this.#home, "~") : masked;
  }
}
