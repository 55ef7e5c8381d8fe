// An option as the command line sees it.
import { flagOf, type Option, type OptionTable } from "@llmkit/core";

/** The flag of an option that takes the arguments after `--`, and the key under which yargs keeps them. */
export const REST_FLAG = "--";

export interface Flag {
  /** The name that programs use, such as `pageBytes`. */
  optionName: string;
  /** The name without its dashes, such as `page-size`. */
  name: string;
  option: Option;
}

/** The table's options that the command line can give. */
export function flagsOf(table: OptionTable): Flag[] {
  return Object.entries(table).flatMap(([optionName, option]) => {
    const name = flagOf(optionName, option);
    return name === undefined ? [] : [{ optionName, name, option }];
  });
}
