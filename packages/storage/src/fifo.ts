/** A queue whose `shift` stays cheap when it is long, as an array's does not. */
export class Fifo<Item> {
  #incoming: Item[] = [];
  #outgoing: Item[] = [];

  push(item: Item): void {
    this.#incoming.push(item);
  }

  shift(): Item | undefined {
    if (this.#outgoing.length === 0)
      [this.#outgoing, this.#incoming] = [this.#incoming.reverse(), this.#outgoing];
    return this.#outgoing.pop();
  }
}
