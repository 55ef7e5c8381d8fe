/** A queue made of two stacks. Unlike an array's, its `shift` stays cheap when the queue is long. */
export class Fifo<Item> {
  #incoming: Item[] = [];
  /** The oldest item is last. */
  #outgoing: Item[] = [];

  push(item: Item): void {
    this.#incoming.push(item);
  }

  shift(): Item | undefined {
    if (this.#outgoing.length === 0) {
      const emptied = this.#outgoing;
      this.#outgoing = this.#incoming.reverse();
      this.#incoming = emptied;
    }
    return this.#outgoing.pop();
  }
}
