// The scheduler of one attention group. It follows vLLM's: requests are admitted first come, first served; a long
// prompt is cut into chunks; and when the KV pool runs out, the newest request is preempted, and later recomputed.
import FlatQueue from "flatqueue";
import type { Outcome, PoolRole, ReplicaModel, Requests } from "./model.js";

/** What the groups of one simulation share. A request is its index in these arrays. */
export interface Shared {
  model: ReplicaModel;
  role: PoolRole;
  requests: Requests;
  outcome: Outcome;
  /** The tokens that each request had generated when it last joined or left the batch. */
  generated: Float64Array;
  /** The group's decode step at which each decoding request ends. It is 0 for any other request. */
  lastStep: Float64Array;
  /** Called once a request's times are in `outcome`. */
  onEnd(request: number): void;
}

export class Group {
  /** The requests that are here: waiting, in prefill or decoding. */
  load = 0;
  /** The work of the step that `schedule` has planned. */
  decodes = 0;
  prefillTokens = 0;
  prefillContextSum = 0;
  /** The limit that kept a waiting request out of that step, if one did. */
  blockedBy: "kv" | "running" | undefined;
  /** The summed lengths of the decoding requests. */
  contextSum = 0;

  readonly #shared: Shared;
  readonly #arrived: number[] = [];
  #nextArrived = 0;
  /** These come before any request that has not run yet. The last of the list is the next. */
  readonly #preempted: number[] = [];
  /** The requests in the order in which they began to decode. Those that have ended are dropped when they are met. */
  readonly #started: number[] = [];
  readonly #byLastStep = new FlatQueue<number>();
  /** The requests whose prompts end in the planned step. */
  readonly #prefilled: number[] = [];
  /** The request whose prompt is partly done, or -1, and how many of its tokens are. */
  #chunked = -1;
  #chunkedDone = 0;
  #decoding = 0;
  #running = 0;
  #step = 0;
  #kvUsed = 0;

  constructor(shared: Shared) {
    this.#shared = shared;
  }

  add(request: number): void {
    this.#arrived.push(request);
    this.load++;
  }

  /** Plans the next step. */
  schedule(): void {
    const { model } = this.#shared;
    this.prefillTokens = 0;
    this.prefillContextSum = 0;
    this.blockedBy = undefined;
    const hasPreempted = this.#makeRoom();

    const budget = model.stepTokens - (model.mixesPrefill ? this.#decoding : 0);
    while (this.prefillTokens < budget && this.#prefilled.length < model.maxPrompts) {
      if (this.#chunked < 0) {
        if (hasPreempted || !this.#admit()) break;
        // A request that came with its prompt's KV has joined the batch at once.
        if (this.#chunked < 0) continue;
      }
      this.#planChunk(budget - this.prefillTokens);
    }
    this.decodes = model.mixesPrefill || this.prefillTokens === 0 ? this.#decoding : 0;
  }

  /** How often the planned step can be repeated before a request ends or the pool is full. */
  get repeats(): number {
    const { model, lastStep } = this.#shared;
    if (this.prefillTokens > 0) return 1;
    if (this.decodes === 0) return Infinity;
    // A preempted request leaves its entry behind.
    while (lastStep[this.#byLastStep.peek() as number] !== this.#byLastStep.peekValue())
      this.#byLastStep.pop();
    const toFirstEnd = (this.#byLastStep.peekValue() as number) - this.#step;
    const toFull = (model.pool.capacity - this.#kvUsed) / this.#growthPerStep();
    return toFull < toFirstEnd ? Math.max(1, Math.floor(toFull)) : toFirstEnd;
  }

  /** Takes the planned step `steps` times. The last of them ends at `nowMs`, and a first token is `lateMs` later. */
  advance(steps: number, nowMs: number, lateMs: number): void {
    const { model, requests, outcome, lastStep, generated } = this.#shared;
    if (this.decodes > 0) {
      this.#step += steps;
      this.contextSum += steps * this.decodes;
      this.#kvUsed += steps * this.#growthPerStep();
    }
    while ((this.#byLastStep.peekValue() ?? Infinity) <= this.#step) {
      const step = this.#byLastStep.peekValue();
      const request = this.#byLastStep.pop() as number;
      if (lastStep[request] !== step) continue;
      this.#leaveBatch(request);
      this.#end(request, nowMs);
    }
    while (this.#prefilled.length > 0) {
      const request = this.#prefilled.shift() as number;
      if (generated[request] === 0) {
        const outsideMs = lateMs + model.frontEndMs(requests.inputTokens[request]);
        outcome.firstTokenMs[request] = nowMs + outsideMs;
        // The reply's later tokens are as late as its first.
        outcome.lastTokenMs[request] = outsideMs;
      }
      generated[request]++;
      if (generated[request] < this.#outputOf(request)) this.#joinBatch(request);
      else this.#end(request, nowMs);
    }
  }

  #growthPerStep(): number {
    const { reservesReply, pool } = this.#shared.model;
    return reservesReply ? 0 : this.#decoding * pool.perToken;
  }

  #outputOf(request: number): number {
    return this.#shared.role === "prefill" ? 1 : this.#shared.requests.outputTokens[request];
  }

  /** What the request holds of the pool while it is not decoding. Decoding adds its tokens as it goes. */
  #heldBy(request: number, generatedTokens: number): number {
    const { model, requests } = this.#shared;
    const input = requests.inputTokens[request];
    const whole = input + this.#outputOf(request);
    const tokens = model.reservesReply ? whole : input + generatedTokens;
    return model.pool.perToken * tokens + model.pool.fixedFor(whole);
  }

  /** Admits the next waiting request, if there is one and it has room. */
  #admit(): boolean {
    const { model, role, requests, generated, outcome } = this.#shared;
    const isResumed = this.#preempted.length > 0;
    const request = isResumed
      ? this.#preempted[this.#preempted.length - 1]
      : this.#arrived[this.#nextArrived];
    if (request === undefined) return false;
    // The request's prefill gives it one more token.
    const held = this.#heldBy(request, generated[request] + 1);
    if (this.#running >= model.maxRunning) this.blockedBy = "running";
    else if (this.#running > 0 && this.#kvUsed + held + this.#growthPerStep() > model.pool.capacity)
      this.blockedBy = "kv";
    if (this.blockedBy) return false;

    if (isResumed) this.#preempted.pop();
    else this.#nextArrived++;
    this.#running++;
    this.#kvUsed += held;
    if (role === "decode" && !isResumed) {
      // The request has had its first token, so its wait counts towards its time per token.
      outcome.firstTokenMs[request] = requests.arrivalMs[request];
      generated[request] = 1;
      if (this.#outputOf(request) > 1) this.#joinBatch(request);
      else this.#end(request, requests.arrivalMs[request]);
      return true;
    }
    this.#chunked = request;
    // The last token of a prompt is always computed, since it gives the first of the reply.
    this.#chunkedDone = Math.min(requests.cachedTokens[request], requests.inputTokens[request] - 1);
    return true;
  }

  #planChunk(budget: number): void {
    const { requests, generated } = this.#shared;
    const left = requests.inputTokens[this.#chunked] + generated[this.#chunked] - this.#chunkedDone;
    const tokens = Math.min(left, budget);
    this.prefillTokens += tokens;
    this.prefillContextSum += tokens * (this.#chunkedDone + tokens / 2);
    this.#chunkedDone += tokens;
    if (tokens < left) return;
    this.#prefilled.push(this.#chunked);
    this.#chunked = -1;
  }

  /** Preempts the newest requests until each of the others has room for a token. Tells whether it preempted any. */
  #makeRoom(): boolean {
    const { model, generated, lastStep, outcome } = this.#shared;
    const before = outcome.preemptions;
    while (this.#running > 1 && this.#kvUsed + this.#growthPerStep() > model.pool.capacity) {
      let request = this.#chunked;
      if (request >= 0) {
        this.#chunked = -1;
        this.#kvUsed -= this.#heldBy(request, generated[request] + 1);
      } else {
        request = this.#started.pop() as number;
        if (lastStep[request] === 0) continue;
        this.#leaveBatch(request);
        this.#kvUsed -= this.#heldBy(request, generated[request]);
      }
      this.#running--;
      this.#preempted.push(request);
      this.blockedBy = "kv";
      outcome.preemptions++;
    }
    return outcome.preemptions > before;
  }

  #joinBatch(request: number): void {
    const { requests, generated, lastStep } = this.#shared;
    lastStep[request] = this.#step + this.#outputOf(request) - generated[request];
    this.#byLastStep.push(request, lastStep[request]);
    this.#started.push(request);
    this.#decoding++;
    this.contextSum += requests.inputTokens[request] + generated[request];
  }

  #leaveBatch(request: number): void {
    const { requests, generated, lastStep } = this.#shared;
    generated[request] = this.#outputOf(request) - (lastStep[request] - this.#step);
    lastStep[request] = 0;
    this.#decoding--;
    this.contextSum -= requests.inputTokens[request] + generated[request];
  }

  #end(request: number, nowMs: number): void {
    this.#shared.outcome.lastTokenMs[request] += nowMs;
    this.#kvUsed -= this.#heldBy(request, this.#outputOf(request));
    this.#running--;
    this.load--;
    this.#shared.onEnd(request);
  }
}
