import type { DueFaults } from "../faults.js";
import type { RequestRecord } from "../request-log.js";
import type { Format, Output } from "./output.js";
import type { GenerationRequest } from "./parse.js";

/** Chat and text completions, with the fields that SGLang sends. */
export class OpenAiFormat implements Format {
  private readonly isChat: boolean;
  /** The JSON that starts every event, without its closing brace. */
  private readonly head: string;
  private readonly runningUsage: boolean;
  /** JSON for the role, which only the first event gives. */
  private role = '"assistant"';

  constructor(
    private readonly request: GenerationRequest,
    private readonly output: Output,
    private readonly record: RequestRecord,
    private readonly faults: DueFaults,
  ) {
    this.isChat = request.api === "chat";
    const chatObject = request.stream ? "chat.completion.chunk" : "chat.completion";
    const object = this.isChat ? chatObject : "text_completion";
    const created = Math.floor(Date.now() / 1000);
    this.head = JSON.stringify({ id: record.id, object, created, model: request.model }).slice(0, -1);
    this.runningUsage = request.continuousUsage && !faults["no-usage"] && !faults["usage-last"];
  }

  opening(): string {
    return this.event(this.choice(this.content("")), this.usageAfter(0));
  }

  tokens(from: number, to: number): string {
    const { output } = this;
    const text = output.text(from, to);
    const content = this.content(text, from < output.reasoningTokens);
    // Chat gives its finish reason in an event of its own.
    const finishes = !this.isChat && to === output.tokens;
    return this.event(this.choice(content, finishes), this.usageAfter(to));
  }

  closing(): string[] {
    const { output, faults } = this;
    const events: string[] = [];
    if (this.isChat || output.tokens === 0) {
      events.push(this.event(this.choice(this.content(null), true), this.usageAfter(output.tokens)));
    }
    const usageLast = faults["usage-last"];
    if ((usageLast || this.request.includeUsage) && !faults["no-usage"]) {
      const choice = usageLast?.shape === "empty-text" ? this.choice(this.content("")) : "";
      events.push(this.event(choice, this.usage(output.tokens)));
    }
    return events;
  }

  whole(): string {
    const { output } = this;
    const text = output.text(output.reasoningTokens, output.tokens);
    const reasoning = this.reasoning(output.text(0, output.reasoningTokens));
    const content = this.isChat
      ? `"message":{"role":"assistant","content":"${text}",${reasoning},"tool_calls":null}`
      : `"text":"${text}"`;
    const usage = this.faults["no-usage"] ? "" : `,"usage":${this.usage(output.tokens)}`;
    return `${this.head},"choices":[${this.choice(content, true)}]${usage},"metadata":{"weight_version":"default"}}`;
  }

  private event(choice: string, usage: string): string {
    return `${this.head},"choices":[${choice}],"usage":${usage}}`;
  }

  private choice(content: string, finishes = false): string {
    const reason = finishes && this.output.finishReason ? `"${this.output.finishReason}"` : "null";
    return `{"index":0,${content},"logprobs":null,"finish_reason":${reason},"matched_stop":null}`;
  }

  private content(text: string | null, isReasoning = false): string {
    if (!this.isChat) return `"text":"${text ?? ""}"`;
    const { role } = this;
    this.role = "null";
    const content = isReasoning || text === null ? "null" : `"${text}"`;
    const reasoning = this.reasoning(isReasoning ? text : null);
    return `"delta":{"role":${role},"content":${content},${reasoning},"tool_calls":null}`;
  }

  private reasoning(text: string | null): string {
    if (!text) return '"reasoning_content":null';
    const field = this.faults.reasoning?.field ?? "reasoning_content";
    return field === "both" ? `"reasoning_content":"${text}","reasoning":"${text}"` : `"${field}":"${text}"`;
  }

  private usageAfter(tokens: number): string {
    return this.runningUsage ? this.usage(tokens) : "null";
  }

  private usage(tokens: number): string {
    const { promptTokens, cachedTokens } = this.record;
    const reasoningTokens = Math.min(tokens, this.output.reasoningTokens);
    return `{"prompt_tokens":${promptTokens},"total_tokens":${promptTokens + tokens},"completion_tokens":${tokens},"prompt_tokens_details":{"cached_tokens":${cachedTokens}},"reasoning_tokens":${reasoningTokens}}`;
  }
}
