// Says where two generated texts part, in the server's own tokens. It finds the first character that differs, and
// then the streamed piece that holds this character on each side.
import type { TextPiece } from "../clients/kind.js";

/** How much of the text before the difference is quoted. */
const CONTEXT_CHARS = 40;

export interface GeneratedText {
  text: string;
  /** Empty where the pieces were not saved. */
  pieces: TextPiece[];
}

interface PiecePosition {
  /** In characters. */
  start: number;
  end: number;
  tokensBefore: number;
  tokens: number;
}

export function firstDifference(recorded: GeneratedText, now: GeneratedText): string {
  let offset = 0;
  while (offset < recorded.text.length && recorded.text[offset] === now.text[offset]) offset++;
  const hasPieces = [recorded, now].every(({ text, pieces }) => text === "" || pieces.length > 0);
  if (!hasPieces) return `character ${offset + 1} is the first that differs`;

  const positions = [pieceAt(recorded.pieces, offset), pieceAt(now.pieces, offset)];
  const [earlier, later] = positions.sort((a, b) => a.start - b.start);
  // One side's token may be the start of the other's, so the texts parted where the earlier piece began. If that piece
  // has several tokens, the other side's boundary inside it is the more exact.
  const { start, tokensBefore } = earlier.tokens === 1 ? earlier : later;
  const firstToken = tokensBefore + 1;
  const lastToken = Math.min(earlier.tokensBefore + earlier.tokens, later.tokensBefore + later.tokens);
  const which =
    lastToken > firstToken ? `one of tokens ${firstToken} to ${lastToken}` : `token ${firstToken}`;

  const context = recorded.text.slice(Math.max(0, start - CONTEXT_CHARS), start);
  const after = context && `, after ${JSON.stringify(context)}`;
  return `${which} is the first that differs: ${quotePiece(recorded, start)} became ${quotePiece(now, start)}${after}`;
}

/** Finds the piece that holds a character. The end of the text counts as one token. */
function pieceAt(pieces: readonly TextPiece[], offset: number): PiecePosition {
  let start = 0;
  let tokensBefore = 0;
  for (const { text, tokens } of pieces) {
    const end = start + text.length;
    if (offset < end) return { start, end, tokensBefore, tokens };
    start = end;
    tokensBefore += tokens;
  }
  return { start, end: start, tokensBefore, tokens: 1 };
}

/** Quotes the text from `start` to the end of the piece that holds it. */
function quotePiece({ text, pieces }: GeneratedText, start: number): string {
  const rest = text.slice(start, pieceAt(pieces, start).end);
  return rest ? JSON.stringify(rest) : "the end";
}
