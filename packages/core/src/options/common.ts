// The options that every benchmark has, so that their ranges cannot drift apart.
import { integer } from "./numbers.js";
import { type OptionWithDefault, option } from "./table.js";

const MAX_REPEATS = 1000;

export const repeatOption: OptionWithDefault<number> = option({
  type: integer({ min: 1, max: MAX_REPEATS }),
  help: "Times to measure each case",
  default: 1,
});

/** `help` says what the seed fixes in this tool. */
export function seedOption(help: string, defaultSeed = 1): OptionWithDefault<number> {
  return option({ type: integer({ min: 0 }), help, default: defaultSeed });
}
