// Random draws that depend only on a key and an index, so that any job can be made without the ones before it.
import { streamKey, uniformAt } from "@llmkit/core";

/** The independent streams under one seed. Changing a number changes the prompts that a seed gives. */
export const Stream = {
  inputLength: 1,
  outputLength: 2,
  prefixLength: 3,
  order: 4,
  ownWords: 5,
  sharedWords: 6,
  nonceWords: 7,
  probeWords: 8,
} as const;

/** A stream named by text, such as a nonce. */
export function textKey(key: number, text: string): number {
  let result = streamKey(key, text.length);
  for (let i = 0; i < text.length; i++) result = streamKey(result, text.charCodeAt(i));
  return result;
}

/** A whole number from 0 up to, but not including, `count`. */
export function indexAt(key: number, index: number, count: number): number {
  return Math.floor(uniformAt(key, index) * count);
}

/** Draws a length by SGLang's rule: uniform from `maxLength × ratio`, but at least 1, up to `maxLength`. */
export function lengthAt(key: number, index: number, maxLength: number, ratio: number): number {
  const minLength = Math.min(maxLength, Math.max(1, Math.floor(maxLength * ratio)));
  return minLength + indexAt(key, index, maxLength - minLength + 1);
}
