// A unary gRPC message on the wire: a compression flag, a four-byte length, and the protobuf bytes.

import type { Writable } from "node:stream";
import {
  create,
  type DescField,
  type DescMessage,
  type MessageInitShape,
  toBinary,
} from "@bufbuild/protobuf";
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { Code, ConnectError } from "@connectrpc/connect";
import { KIB, sum } from "@llmkit/core";

const PREFIX_BYTES = 5;
const LENGTH_OFFSET = 1;

/** Copying a smaller piece is cheaper than giving it a write of its own. */
const COPY_BELOW_BYTES = 32 * KIB;

export const GRPC_CONTENT_TYPE = "application/grpc+proto";

/**
 * The content of a message's large bytes field, in pieces. protobuf-es would copy it twice, and collecting those copies
 * costs more than sending them. Protobuf takes fields in any order, so this one is appended on the wire.
 */
export interface Attachment {
  field: DescField;
  pieces: readonly Uint8Array[];
}

/** The message with its prefix, in pieces to write in turn. */
export function frameMessage<Schema extends DescMessage>(
  schema: Schema,
  message: MessageInitShape<Schema>,
  attachment?: Attachment,
): Uint8Array[] {
  const prefix = Buffer.allocUnsafe(PREFIX_BYTES).fill(0);
  const body: Uint8Array[] = [toBinary(schema, create(schema, message))];
  if (attachment) {
    const tag = new BinaryWriter().tag(attachment.field.number, WireType.LengthDelimited);
    body.push(tag.uint32(byteLength(attachment.pieces)).finish(), ...attachment.pieces);
  }
  prefix.writeUInt32BE(byteLength(body), LENGTH_OFFSET);
  return joinSmallPieces([prefix, ...body]);
}

function joinSmallPieces(pieces: readonly Uint8Array[]): Uint8Array[] {
  const joined: Uint8Array[] = [];
  const small: Uint8Array[] = [];
  for (const piece of pieces) {
    if (piece.length < COPY_BELOW_BYTES) {
      small.push(piece);
      continue;
    }
    if (small.length > 0) joined.push(Buffer.concat(small.splice(0)));
    joined.push(piece);
  }
  if (small.length > 0) joined.push(Buffer.concat(small));
  return joined;
}

function byteLength(pieces: readonly Uint8Array[]): number {
  return sum(pieces.map((piece) => piece.length));
}

/** The last piece goes with the stream's end, so that a small message takes one frame. */
export function writeAndEnd(stream: Writable, pieces: readonly Uint8Array[]): void {
  for (const piece of pieces.slice(0, -1)) stream.write(piece);
  stream.end(pieces.at(-1));
}

export interface MessagePrefix {
  isCompressed: boolean;
  length: number;
}

/** Gathers the one message of a request or a reply from its chunks. */
export class MessageReader {
  /** Known once the first five bytes have arrived. */
  prefix?: MessagePrefix;
  readonly #subject: "request" | "reply";
  readonly #chunks: Buffer[] = [];
  #receivedBytes = 0;

  constructor(subject: "request" | "reply") {
    this.#subject = subject;
  }

  add(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#receivedBytes += chunk.length;
    if (this.#receivedBytes < PREFIX_BYTES) return;
    if (!this.prefix) {
      const head = Buffer.concat(this.#chunks, PREFIX_BYTES);
      this.prefix = { isCompressed: head[0] !== 0, length: head.readUInt32BE(LENGTH_OFFSET) };
    }
    if (this.#receivedBytes > PREFIX_BYTES + this.prefix.length) {
      throw new ConnectError(`the ${this.#subject} has bytes after its message`, Code.InvalidArgument);
    }
  }

  /** The message without its prefix. Throws unless all of it has arrived. */
  finish(): Buffer {
    if (!this.prefix || this.#receivedBytes < PREFIX_BYTES + this.prefix.length) {
      const problem = `the ${this.#subject} is truncated: it ends after ${this.#receivedBytes} bytes`;
      throw new ConnectError(problem, Code.InvalidArgument);
    }
    const chunks = this.#chunks.splice(0);
    return (chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)).subarray(PREFIX_BYTES);
  }
}
