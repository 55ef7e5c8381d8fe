import type { ServerResponse } from "node:http";
import type { DueFaults } from "../faults.js";
import type { RequestRecord } from "../request-log.js";
import type { SimulatorState } from "../state.js";
import { nowMs } from "../system-clock.js";
import { EventStream, type StreamListener } from "./event-stream.js";
import { OpenAiFormat } from "./openai-format.js";
import { type Format, Output } from "./output.js";
import type { GenerationRequest } from "./parse.js";
import { errorJson, respond } from "./respond.js";
import { SglangFormat } from "./sglang-format.js";

/** Carries one accepted request's tokens from the scheduler to the client. */
export class Reply implements StreamListener {
  private readonly output: Output;
  private readonly format: Format;
  private stream?: EventStream;
  private cancelRequest?: () => void;
  private state: "sending" | "stalled" | "closing" | "ended" = "sending";
  /** The tokens that the scheduler has produced. */
  private generated = 0;
  /** The tokens that have been handed to the stream. */
  private sent = 0;
  /** The value of `sent` at which the `stall` fault begins. */
  private stallAt: number;

  constructor(
    private readonly server: SimulatorState,
    private readonly request: GenerationRequest,
    private readonly response: ServerResponse,
    private readonly record: RequestRecord,
    private readonly faults: DueFaults,
  ) {
    this.output = new Output(request, faults);
    this.format =
      request.api === "generate"
        ? new SglangFormat(this.output, record, faults)
        : new OpenAiFormat(request, this.output, record, faults);
    this.stallAt = faults.stall ? Math.min(faults.stall.afterTokens ?? 0, this.output.tokens) : Infinity;
  }

  start(): void {
    const { server, request, record, faults } = this;
    server.replies.add(this);
    server.metrics.begin();
    this.watchConnection();
    if (faults["no-reply"]) return;

    if (request.stream) {
      record.status = 200;
      this.stream = new EventStream(this.response, this, server.clock, faults["split-events"]);
      if (faults["keep-alive"]) this.keepAlive(this.stream, faults["keep-alive"].intervalMs);
    }
    this.cancelRequest = server.scheduler.submit({
      arrivedAtMs: record.receivedAtMs,
      prompt: request.prompt,
      // A reply with no token still waits for its prefill.
      outputTokens: Math.max(1, this.output.tokens),
      corruptsRestore: faults["corrupt-restore"] !== undefined,
      onStart: (cachedTokens, startMs, { hitTokens, restoredTokens, isCorrupt }) => {
        record.cachedTokens = cachedTokens;
        const pooledTokens = hitTokens - restoredTokens;
        if (cachedTokens > pooledTokens) record.restoredTokens = cachedTokens - pooledTokens;
        if (isCorrupt) this.output.corrupt();
        server.metrics.admit(record, startMs);
      },
      onToken: () => {
        this.generated++;
        this.advance();
      },
    });
    if (faults["role-first"]) this.stream?.send(`data: ${this.format.opening()}\n\n`);
  }

  abort(): void {
    if (this.state === "ended") return;
    this.record.aborted = true;
    this.end();
  }

  onWrite(tokens: number): void {
    if (tokens === 0 || this.state === "ended") return;
    const timeMs = nowMs();
    for (let token = 0; token < tokens; token++) this.record.tokenAtMs.push(timeMs);
  }

  onReady(): void {
    this.advance();
  }

  private watchConnection(): void {
    const { response } = this;
    const abort = (): void => this.abort();
    response.on("close", abort);
    if (response.socket) return;
    // A pipelined response hears nothing of its connection until its turn comes.
    const { socket } = response.req;
    socket.setMaxListeners(0).on("close", abort);
    response.once("socket", () => socket.off("close", abort));
  }

  /** Sends every generated token that the client can take and that no fault holds back. */
  private advance(): void {
    while (this.generated > 0 && (this.stream?.ready ?? true)) {
      if (this.state === "closing") this.hangUp();
      if (this.state !== "sending") return;
      if (this.sent === this.stallAt) {
        this.stall();
      } else if (this.sent === this.output.tokens) {
        this.sendEnding();
      } else {
        const wasSent = this.sendChunk();
        if (!wasSent) return;
      }
    }
  }

  /** Sends the next event, or returns false if its tokens are not all generated yet. */
  private sendChunk(): boolean {
    const { sent: from, output } = this;
    // The first event has one token, and no event mixes reasoning with the answer.
    const chunkEnd = from === 0 ? 1 : from + this.server.settings.tokensPerChunk;
    const partEnd = from < output.reasoningTokens ? output.reasoningTokens : output.tokens;
    const to = Math.min(chunkEnd, partEnd, this.stallAt);
    if (this.generated < to) return false;
    this.sent = to;
    this.stream?.send(`data: ${this.format.tokens(from, to)}\n\n`, to - from);
    return true;
  }

  private stall(): void {
    this.state = "stalled";
    this.stallAt = Infinity;
    const forMs = this.faults.stall?.forMs;
    if (forMs === undefined) return;
    this.server.clock.at(nowMs() + forMs, () => {
      if (this.state === "stalled") this.state = "sending";
      this.advance();
    });
  }

  private keepAlive(stream: EventStream, intervalMs?: number): void {
    if (this.state === "closing" || this.state === "ended") return;
    if (stream.ready) {
      stream.send(":\n\n");
      stream.send(": keep-alive\n\n");
    }
    if (intervalMs) this.server.clock.at(nowMs() + intervalMs, () => this.keepAlive(stream, intervalMs));
  }

  private sendEnding(): void {
    this.state = "closing";
    if (this.faults["cut-stream"]) return;
    const fault = this.faults["error-event"];
    const error = fault && errorJson(500, fault.message ?? "simulated failure during generation");
    if (this.stream) {
      const events = error ? [error] : this.format.closing();
      for (const data of events) this.stream.send(`data: ${data}\n\n`);
      this.stream.send("data: [DONE]\n\n");
    } else {
      const body = error ?? this.format.whole();
      this.record.status = 200;
      if (!error) this.onWrite(this.output.tokens);
      respond(this.response, 200, body);
    }
  }

  private hangUp(): void {
    const cut = this.faults["cut-stream"];
    this.end();
    if (this.stream && (!cut || cut.clean)) this.response.end();
    else if (cut && this.response.socket) this.response.socket.destroySoon();
    else if (cut) this.response.destroy();
  }

  private end(): void {
    const { server, record } = this;
    this.state = "ended";
    this.cancelRequest?.();
    record.outputTokens = record.tokenAtMs.length;
    server.replies.delete(this);
    server.metrics.end(record);
    server.log?.add(record);
  }
}
