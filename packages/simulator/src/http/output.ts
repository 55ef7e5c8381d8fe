import type { DueFaults } from "../faults.js";
import { mix, outputId, wordOf } from "../model/tokenizer.js";
import type { GenerationRequest } from "./parse.js";

/** What one reply says, with its faults applied. */
export class Output {
  readonly tokens: number;
  /** How many of the first tokens are reasoning. */
  readonly reasoningTokens: number;
  /** Absent if the reply breaks off. */
  readonly finishReason?: "length" | "stop";
  private promptHash: number;
  /** Under `split-events` each word ends in characters of two, three and four bytes, for a split to fall inside. */
  private readonly suffix: string;
  private readonly answer?: string[];

  constructor({ api, prompt, maxTokens, answer }: GenerationRequest, faults: DueFaults) {
    const error = faults["error-event"];
    const cut = faults["cut-stream"];
    const earlyStop = faults["early-stop"];
    const { reasoning } = faults;
    let tokens = faults["no-tokens"] ? 0 : maxTokens;
    if (answer) tokens = Math.min(tokens, answer.length);
    if (error) tokens = Math.min(tokens, error.afterTokens ?? 0);
    if (cut) tokens = Math.min(tokens, cut.afterTokens ?? 1);
    if (earlyStop) tokens = Math.min(tokens, earlyStop.afterTokens ?? 1);
    this.tokens = tokens;
    this.reasoningTokens = reasoning && api === "chat" ? Math.min(reasoning.tokens ?? Infinity, tokens) : 0;
    if (!error && !cut) this.finishReason = tokens < maxTokens ? "stop" : "length";
    this.promptHash = prompt.reduce(mix, prompt.length);
    this.answer = answer;
    this.suffix = faults["split-events"] ? "語é🙂" : "";
  }

  /** Changes the words, as wrong KV values would. */
  corrupt(): void {
    this.promptHash = mix(this.promptHash, 1);
  }

  idAt(position: number): number {
    return outputId(this.promptHash, position);
  }

  /** The text of these tokens, escaped for a JSON string. */
  text(from: number, to: number): string {
    if (this.answer) return JSON.stringify(this.answer.slice(from, to).join("")).slice(1, -1);
    let text = "";
    for (let position = from; position < to; position++) {
      text += ` ${wordOf(this.idAt(position))}${this.suffix}`;
    }
    return text;
  }
}

/** The JSON of one API. Token events come from templates, since they are most of the server's work. */
export interface Format {
  /** An event with no token. */
  opening(): string;
  /** The event for these tokens. Each call continues the last. */
  tokens(from: number, to: number): string;
  /** The events between the last token and `[DONE]`. */
  closing(): string[];
  /** The reply that is not streamed. */
  whole(): string;
}
