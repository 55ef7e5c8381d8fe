/**
 * What an option takes: how a flag's text becomes a value, and which values a library accepts.
 * `Input` is what a program may pass, where that is looser than `Value`, such as one number for a list.
 */
export interface ValueType<Value, Input = Value> {
  /** Stands for the value in help and docs: `size` is shown as `<size>`. A switch, which takes no value, has none. */
  placeholder?: string;
  /** Ends the sentence "--flag must be …" when `parse` fails. */
  expects: string;
  /** The range of accepted values for the docs, such as "1 to 1,000". */
  range?: string;
  /** Every accepted word, for help and shell completion. */
  choices?: readonly string[];
  /** Keeps a bad value out of error messages. */
  isSecret?: boolean;
  /** Lets the flag take all the words that follow it, as in `--env A=1 B=2`. It needs `combine`. */
  takesManyWords?: boolean;
  /** Reads a flag's text, or gives undefined if it is not what `expects` describes. It checks no range. */
  parse(text: string): Value | undefined;
  /** Joins the values of a flag that was given several times. Without it, the last value wins. */
  combine?(values: Value[]): Value;
  /** Says what is wrong with a value, such as "must be a whole number from 1 to 9, got 0", if anything is. */
  findProblem(given: unknown): string | undefined;
  /** Brings an accepted input into its one form. */
  normalize?(given: Input): Value;
  /** Shows a default in help and docs. */
  format?(value: Value): string;
}

/** Shows a refused value in an error message. */
export function showGiven(given: unknown): string {
  const isPlain = typeof given === "string" || typeof given === "object";
  return isPlain ? JSON.stringify(given) : String(given);
}
