// Reads the Prometheus text format, as engines serve it at /metrics and as recordings keep it.
// It skips every line that is not a sample, because a recording has other text around the samples.

export interface PrometheusSample {
  name: string;
  /** The text between the braces, or "". `parsePrometheusLabels` reads it, for the few callers that need to. */
  labelText: string;
  /** May be infinite or NaN. */
  value: number;
}

// A name may hold the `***` with which llmkit masks a secret.
const NAME = /[A-Za-z_:][\w:*]*|\*{3}[\w:*]+/.source;
const VALUE = /(?:[-+]?[\d.]|[-+]?Inf|NaN)\S*/.source;
const SAMPLE = new RegExp(`^[ \\t]*(${NAME})(?:\\{(.*)\\})?[ \\t]+(${VALUE})`, "gm");
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/g;

/** Every sample, in the order of the text. */
export function parsePrometheus(text: string): PrometheusSample[] {
  return Array.from(text.matchAll(SAMPLE), ([, name, labelText = "", value]) => ({
    name,
    labelText,
    value: Number(value.replace(/Inf$/, "Infinity")),
  }));
}

export function parsePrometheusLabels(labelText: string): Record<string, string> {
  const labels = Array.from(labelText.matchAll(LABEL), ([, name, value]) => [name, unescapeLabel(value)]);
  return Object.fromEntries(labels);
}

function unescapeLabel(value: string): string {
  return value.replace(/\\([\\"n])/g, (_, escaped) => (escaped === "n" ? "\n" : escaped));
}
