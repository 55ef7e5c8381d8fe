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

  // One side's token may be the start of the other's, so the two parted where the earlier one began.
  // A piece of several tokens says less than the other side's boundary inside it.
  const [early, late] = [recorded, now]
    .map(({ pieces }) => pieceAt(pieces, at))
    .sort((a, b) => a.start - b.start);
  const { start, before } = early.tokens === 1 ? early : late;
  const last = Math.min(early.before + early.tokens, late.before + late.tokens);
  const which = last > before + 1 ? `one of tokens ${before + 1} to ${last}` : `token ${before + 1}`;
  const [old, fresh] = [recorded, now].map(({ text, pieces }) => {
    const rest = text.slice(start, pieceAt(pieces, start).end);
    return rest ? JSON.stringify(rest) : "the end";
  });
  const lead = recorded.text.slice(Math.max(0, start - CONTEXT_CHARS), start);
  return `${which} is the first that differs: ${old} became ${fresh}${lead && `, after ${JSON.stringify(lead)}`}`;
}

/** Where the piece that holds a character lies, its tokens, and those before it. The end counts as one. */
function pieceAt(
  pieces: readonly Piece[],
  at: number,
): Record<"start" | "end" | "before" | "tokens", number> {
  let [start, before] = [0, 0];
  for (const { text, tokens } of pieces) {
    if (at < start + text.length) return { start, end: start + text.length, before, tokens };
    start += text.length;
    before += tokens;
  }
  return { start, end: start, before, tokens: 1 };
}
