import type { ServerResponse } from "node:http";
import type { Engine } from "../engine.js";
import type { DueFaults } from "../faults.js";
import type { RequestRecord } from "../request-log.js";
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
  private cancelJob?: () => void;
  private state: "sending" | "stalled" | "closing" | "ended" = "sending";
  private made = 0;
  private sent = 0;
  private stallAt: number;

  constructor(
    private readonly engine: Engine,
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
    const { engine, request, record, faults } = this;
    engine.replies.add(this);
    engine.metrics.begin();
    this.watchConnection();
    if (faults["no-reply"]) return;

    if (request.stream) {
      record.status = 200;
      this.stream = new EventStream(this.response, this, engine.clock, faults["split-events"]);
      if (faults["keep-alive"]) this.keepAlive(this.stream, faults["keep-alive"].intervalMs);
    }
    this.cancelJob = engine.scheduler.submit({
      arrivedAtMs: record.receivedAtMs,
      prompt: request.prompt,
      // A reply with no token still waits for its prefill.
      outputTokens: Math.max(1, this.output.tokens),
      onStart: (cachedTokens) => {
        record.cachedTokens = cachedTokens;
      },
      onToken: () => {
        this.made++;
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

  /** Sends all that is both made and allowed. */
  private advance(): void {
    while (this.made > 0 && (this.stream?.ready ?? true)) {
      if (this.state === "closing") this.hangUp();
      if (this.state !== "sending") return;
      if (this.sent === this.stallAt) this.stall();
      else if (this.sent === this.output.tokens) this.sendEnding();
      else if (!this.sendChunk()) return;
    }
  }

  private sendChunk(): boolean {
    const { sent: from, output } = this;
    const to = Math.min(
      from === 0 ? 1 : from + this.engine.settings.tokensPerChunk,
      from < output.reasoningTokens ? output.reasoningTokens : output.tokens,
      this.stallAt,
    );
    if (this.made < to) return false;
    this.sent = to;
    this.stream?.send(`data: ${this.format.tokens(from, to)}\n\n`, to - from);
    return true;
  }

  private stall(): void {
    this.state = "stalled";
    this.stallAt = Infinity;
    const forMs = this.faults.stall?.forMs;
    if (forMs === undefined) return;
    this.engine.clock.at(nowMs() + forMs, () => {
      if (this.state === "stalled") this.state = "sending";
      this.advance();
    });
  }

  private keepAlive(stream: EventStream, intervalMs?: number): void {
    if (this.state === "closing" || this.state === "ended") return;
    if (stream.ready) for (const comment of [":", ": keep-alive"]) stream.send(`${comment}\n\n`);
    if (intervalMs) this.engine.clock.at(nowMs() + intervalMs, () => this.keepAlive(stream, intervalMs));
  }

  private sendEnding(): void {
    this.state = "closing";
    if (this.faults["cut-stream"]) return;
    const fault = this.faults["error-event"];
    const error = fault && errorJson(500, fault.message ?? "simulated failure during generation");
    if (this.stream) {
      for (const data of [...(error ? [error] : this.format.closing()), "[DONE]"])
        this.stream.send(`data: ${data}\n\n`);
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
    const { engine, record } = this;
    this.state = "ended";
    this.cancelJob?.();
    record.outputTokens = record.tokenAtMs.length;
    engine.replies.delete(this);
    engine.metrics.end(record);
    engine.log?.add(record);
  }
}
