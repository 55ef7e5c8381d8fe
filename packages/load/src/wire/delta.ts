// What one chat delta, or a whole chat message, holds. Keys decide, never the value of a `type`, because
// event-patterns.ts takes two events with the same keys for the same kind.

// biome-ignore lint/suspicious/noExplicitAny: JSON from a server; each field is checked where it is read
type Json = any;

export interface DeltaOutput {
  /** Of the answer. */
  text: string;
  hasReasoning: boolean;
  /** Whether it holds any generated token: text, reasoning, a refusal or a call of a tool. */
  hasOutput: boolean;
}

/** The keys under which providers put reasoning, in a delta or in one part of its content. */
const REASONING_KEYS = [
  "reasoning_content",
  "reasoning",
  "reasoning_details",
  "thinking",
  "thinking_blocks",
  "summary",
];
/** Parts nest one or two deep. The limit keeps a reply from overflowing the stack. */
const MAX_DEPTH = 4;

export function readDelta(delta: Json): DeltaOutput {
  const text = textOf(delta.content);
  const hasReasoning = holdsReasoning(delta) || partsOf(delta.content).some(holdsReasoning);
  const hasCall =
    delta.tool_calls?.length > 0 || Boolean(delta.function_call?.name || delta.function_call?.arguments);
  return {
    text,
    hasReasoning,
    hasOutput: text !== "" || hasReasoning || hasCall || textOf(delta.refusal) !== "",
  };
}

/** Content is a string, or one or more parts that each have a `text`. */
function textOf(content: Json): string {
  if (typeof content === "string") return content;
  return partsOf(content)
    .map((part) => (typeof part === "string" ? part : part?.text))
    .filter((text) => typeof text === "string")
    .join("");
}

function holdsReasoning(part: Json): boolean {
  return REASONING_KEYS.some((key) => holdsText(part?.[key], MAX_DEPTH));
}

function holdsText(value: Json, depthLeft: number): boolean {
  if (typeof value === "string") return value !== "";
  if (typeof value !== "object" || value === null || depthLeft === 0) return false;
  const inner = Array.isArray(value) ? value : [value.text, ...REASONING_KEYS.map((key) => value[key])];
  return inner.some((each) => holdsText(each, depthLeft - 1));
}

function partsOf(content: Json): Json[] {
  if (Array.isArray(content)) return content;
  return typeof content === "object" && content !== null ? [content] : [];
}
