import type { ServerResponse } from "node:http";
import type { Socket } from "node:net";
import type { DueFaults } from "../faults.js";
import type { Clock } from "../model/timeline.js";
import { nowMs } from "../system-clock.js";
import { simulatedHeader } from "./respond.js";

type Split = NonNullable<DueFaults["split-events"]>;

const DEFAULT_GAP_MS = 1;

export interface StreamListener {
  /** Called just before the write that completes these tokens, so no client can see them earlier. */
  onWrite(tokens: number): void;
  /** The stream has become `ready` again. */
  onReady(): void;
}

/** By default the cut falls inside the last multi-byte character, or else just after `data:`. */
function piecesOf(event: Buffer, { atByte, pieceBytes }: Split): Buffer[] {
  if (pieceBytes) {
    return Array.from({ length: Math.ceil(event.length / pieceBytes) }, (_, index) =>
      event.subarray(index * pieceBytes, (index + 1) * pieceBytes),
    );
  }
  const lastNonAscii = event.findLastIndex((byte) => byte >= 0x80);
  const cut = atByte ?? Math.max(lastNonAscii, "data:".length);
  return cut < event.length ? [event.subarray(0, cut), event.subarray(cut)] : [event];
}

/** Writes server-sent events, each in one write unless a fault splits it. */
export class EventStream {
  /** The socket, if this class frames the HTTP chunks itself. `response.write` makes four deferred writes of each. */
  private readonly socket?: Socket;
  private readonly pieces: { bytes: Buffer; tokens: number }[] = [];
  private congested = false;

  constructor(
    private readonly response: ServerResponse,
    private readonly listener: StreamListener,
    private readonly clock: Clock,
    private readonly split?: Split,
  ) {
    response.writeHead(200, {
      ...simulatedHeader,
      "content-type": "text/event-stream; charset=utf-8",
      "cache-control": "no-cache",
    });
    response.flushHeaders();
    // HTTP/1.0 has no chunks, and a pipelined request has no socket yet.
    if (response.chunkedEncoding && response.socket) this.socket = response.socket;
  }

  /** False while the client is not reading or an event is half written. Waiting keeps memory bounded. */
  get ready(): boolean {
    return !this.congested && this.pieces.length === 0;
  }

  send(event: string, tokens = 0): void {
    if (this.split) {
      const idle = this.pieces.length === 0;
      const pieces = piecesOf(Buffer.from(event), this.split);
      for (const bytes of pieces) {
        // The client has the tokens only once it has the last piece.
        this.pieces.push({ bytes, tokens: bytes === pieces.at(-1) ? tokens : 0 });
      }
      if (idle) this.writePiece();
      return;
    }
    const chunk = this.socket ? `${Buffer.byteLength(event).toString(16)}\r\n${event}\r\n` : event;
    this.listener.onWrite(tokens);
    this.write(this.socket ?? this.response, chunk);
  }

  private write(target: Socket | ServerResponse, data: string | Buffer): void {
    const hasRoom = (target as Socket).write(data);
    if (hasRoom || this.congested) return;
    this.congested = true;
    target.once("drain", () => {
      this.congested = false;
      this.listener.onReady();
    });
  }

  private writePiece(): void {
    if (this.response.destroyed) return;
    const [{ bytes, tokens }] = this.pieces;
    this.listener.onWrite(tokens);
    this.write(this.response, bytes);
    // The pause lets the client read this piece before the next one joins it.
    this.clock.at(nowMs() + (this.split?.gapMs ?? DEFAULT_GAP_MS), () => {
      this.pieces.shift();
      if (this.pieces.length > 0) this.writePiece();
      else this.listener.onReady();
    });
  }
}
