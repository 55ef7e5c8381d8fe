// connect and protobuf-es copy an outgoing bytes field three times, and collecting those copies costs more than
// sending them. Protobuf takes fields in any order, so we let them write the message without its large field,
// and append that field on the wire.
import type { DescField } from "@bufbuild/protobuf";
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { KIB } from "@llmkit/core";
import { LENGTH_OFFSET, PREFIX_BYTES } from "./limits.js";

/** The content of a message's bytes field, in pieces. */
export interface Attachment {
  field: DescField;
  pieces: readonly Uint8Array[];
}

/** Copying a smaller piece is cheaper than giving it a write of its own. */
const COPY_BELOW_BYTES = 32 * KIB;

/** `body` must yield one whole, uncompressed message at most, as connect's unary calls do. */
export async function* withAttachment(
  body: AsyncIterable<Uint8Array>,
  { field, pieces }: Attachment,
): AsyncGenerator<Uint8Array> {
  for await (const message of body) {
    const length = byteLength(pieces);
    const tag = new BinaryWriter().tag(field.number, WireType.LengthDelimited).uint32(length).finish();
    const head = Buffer.concat([message, tag]);
    head.writeUInt32BE(head.length - PREFIX_BYTES + length, LENGTH_OFFSET);

    const small: Uint8Array[] = [head];
    for (const piece of pieces) {
      if (piece.length < COPY_BELOW_BYTES) {
        small.push(piece);
      } else {
        yield Buffer.concat(small.splice(0));
        yield piece;
      }
    }
    if (small.length > 0) yield Buffer.concat(small);
  }
}

function byteLength(pieces: readonly Uint8Array[]): number {
  return pieces.reduce((total, piece) => total + piece.length, 0);
}
