// The constants of the model of a step. `pnpm fit:estimate` fits their values to measured runs, and writes them
// to fitted.ts. None belongs to one model or to one GPU.

export interface StepConstants {
  /** The shares of the data sheet's memory bandwidth at which dense weights, experts and the KV cache are read. */
  weightBandwidthShare: number;
  expertBandwidthShare: number;
  cacheBandwidthShare: number;
  /** The shares of the data sheet's FLOP/s that large matrix products reach in 16, 8 and 4 bits. */
  flopsShare16: number;
  flopsShare8: number;
  flopsShare4: number;
  /** The experts' many small products reach this share of that rate. */
  expertFlopsShare: number;
  /** The share of the 16-bit FLOP/s that attention reaches. */
  attentionFlopsShare: number;
  /** Weights that must be widened before they are multiplied take this many times as long to read. */
  wideningFactor: number;

  /** The small kernels of one attention or feed-forward block, and the gaps between them. */
  blockUs: number;
  /** What a block takes beyond that: to route and combine, for each expert that a token chooses. */
  routingUs: number;
  /** What a block takes beyond that in each costlier kind of attention. */
  latentBlockUs: number;
  sparseBlockUs: number;
  linearBlockUs: number;
  /** What a dense block and an MoE block take beyond that, to convert between formats. */
  quantisedBlockUs: number;
  quantisedExpertsUs: number;
  /** AMD's kernels take this many times each of the times above. */
  amdKernelFactor: number;

  /** How often a token's hidden state goes through memory in a block's norms, residuals and activations. */
  activationPasses: number;
  /** The same for each expert that the token is sent to. */
  expertPasses: number;
  /** Some experts are more popular than others. Popularity has a gamma distribution of this shape. */
  routingShape: number;
  /** A GPU spends this on each expert that it runs, however small its part of the expert is. */
  expertUs: number;
  /** With expert parallelism, the busiest GPU has this many standard deviations more experts to run than the mean. */
  expertImbalance: number;

  /** A collective takes this long for each doubling of the GPUs, and then sends at this share of the link's rate. */
  collectiveUs: number;
  linkShare: number;

  /** The scheduler and the sampler take the first for each step, and the second for each request in it. */
  stepUs: number;
  requestUs: number;
  /** No CUDA graph covers a prefill, so the host launches its kernels one by one, at this time for each block. */
  launchUs: number;
  /** An MoE block takes this many times as long to launch. */
  moeLaunchFactor: number;
  /** Before its first step, a request takes the first of these, and the second for each prompt token. */
  frontEndUs: number;
  promptTokenUs: number;
}
