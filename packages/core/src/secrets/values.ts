// Decides from its shape whether a value could be a secret, or could be ordinary text as well.

export const MASK = "***";

/** A shorter number is a count or a switch. A longer one could be a PIN. */
const SHORTEST_NUMERIC_SECRET = 6;

/** The prefixes that Hugging Face, OpenAI, GitHub, GitLab, NVIDIA and Slack give their keys. */
const KEY_PREFIX = /^(hf_|sk-|gh[pousr]_|github_pat_|glpat-|nvapi-|xox[abp]-)/;

/** The parts of a model's or a program's name are shorter than this, or hold no digit. */
const GENERATED_RUN = /[A-Za-z\d]{12,}/g;
const LONGEST_WORD = 24;

/** Whether a value says that there is no secret here, or refers to one that a shell will fill in. */
export function isPlaceholder(value: string): boolean {
  const isEmpty = /^(|\*+|[Nn]one|null|[Tt]rue|[Ff]alse)$/.test(value);
  const isVariable = /^\$\{?[A-Z_][A-Z\d_]*\}?$/.test(value);
  return isEmpty || isVariable;
}

export function isCount(value: string): boolean {
  return value.length < SHORTEST_NUMERIC_SECRET && /^-?[\d.]+$/.test(value);
}

/** Whether llmkit could print the same text for reasons of its own: lower-case words, a number or a date. */
export function isOrdinary(value: string): boolean {
  return /^[a-z][a-z _-]*$/.test(value) || /^[\d.:-]+$/.test(value);
}

/** Whether a value looks as if a program made it up, so that it is no name, path or word. */
export function looksGenerated(value: string): boolean {
  if (KEY_PREFIX.test(value)) return true;
  const runs = value.match(GENERATED_RUN) ?? [];
  return runs.some((run) => run.length > LONGEST_WORD || (/\d/.test(run) && /[A-Za-z]/.test(run)));
}
