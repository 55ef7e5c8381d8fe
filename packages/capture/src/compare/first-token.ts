import type { Piece } from "../clients/kind.js";

const CONTEXT_CHARS = 40;

/** Says where two generated texts part, by the server's own tokens where it sent them one by one. */
export function firstDifference(
  recorded: { text: string; pieces: Piece[] },
  now: { text: string; pieces: Piece[] },
): string {
  let at = 0;
  while (at < recorded.text.length && recorded.text[at] === now.text[at]) at++;
  const isKnown = [recorded, now].every(({ text, pieces }) => text === "" || pieces.length > 0);
  if (!isKnown) return `character ${at + 1} is the first that differs`;

  // One side's token may be the start of the other's, so the two parted where the earlier of theirs began.
  const start = Math.min(...[recorded, now].map(({ pieces }) => pieceAt(pieces, at).start));
  const [old, fresh] = [recorded, now].map(({ pieces }) => pieceAt(pieces, start));
  const { before, piece } = (fresh.piece?.tokens ?? 1) < (old.piece?.tokens ?? Infinity) ? fresh : old;
  const last = before + (piece?.tokens ?? 1);
  const which = last > before + 1 ? `one of tokens ${before + 1} to ${last}` : `token ${before + 1}`;
  const shown = (each?: Piece): string => (each ? JSON.stringify(each.text) : "the end");
  const lead = recorded.text.slice(Math.max(0, start - CONTEXT_CHARS), start);
  return `${which} is the first that differs: ${shown(old.piece)} became ${shown(fresh.piece)}${lead && `, after ${JSON.stringify(lead)}`}`;
}

/** The piece that holds a character, where it starts, and the tokens before it. */
function pieceAt(pieces: readonly Piece[], at: number): { piece?: Piece; start: number; before: number } {
  let [start, before] = [0, 0];
  for (const piece of pieces) {
    if (at < start + piece.text.length) return { piece, start, before };
    start += piece.text.length;
    before += piece.tokens;
  }
  return { start, before };
}
