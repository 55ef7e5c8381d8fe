// How the help and the docs show what a flag takes.
import type { Option } from "@llmkit/core";

/** Such as `<size>` or `<n,…>`. A switch has none. */
export function placeholderOf({ type }: Option): string | undefined {
  return type.placeholder && `<${type.placeholder}>`;
}

/** The default as a user would type it. A switch that is off until it is given shows none. */
export function defaultTextOf(option: Option): string | undefined {
  if (option.defaultText !== undefined) return option.defaultText;
  if (option.default === undefined) return undefined;
  const value = option.isInverted ? !option.default : option.default;
  if (value === false) return undefined;
  return option.type.format?.(value) ?? String(value);
}
