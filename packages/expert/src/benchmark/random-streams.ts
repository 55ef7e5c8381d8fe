/** The benchmark's independent random streams. Streams 0 to 2 make an expert's three matrices, in expert-compute. */
export const streams = {
  tokenValues: 3,
  tokenOrder: 4,
  expertPopularity: 5,
  expertChoice: 6,
  routingWeights: 7,
} as const;
