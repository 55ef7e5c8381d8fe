import { streamKey, uniformAt } from "@llmkit/core";

/** The independent streams under one seed. */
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

/** SGLang's rule: uniform from `longest × ratio`, but at least 1, up to `longest`. */
export function lengthAt(key: number, index: number, longest: number, ratio: number): number {
  const shortest = Math.min(longest, Math.max(1, Math.floor(longest * ratio)));
  return shortest + indexAt(key, index, longest - shortest + 1);
}
