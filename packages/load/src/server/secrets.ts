import { Masker, type SecretSources } from "@llmkit/core";
import type { Credentials } from "./credentials.js";

interface Maskers {
  /** For what the server said, which may quote anything that it was sent. */
  serverText: Masker;
  /** For what llmkit wrote, where a header's value may also be an ordinary word. */
  ownText: Masker;
}

/** The maskers for all that the user gave for one server. An inherited key joins them once it has been sent. */
export class Secrets {
  readonly #sources: SecretSources;
  readonly #credentials: Credentials;
  #cached?: { authorization?: string; maskers: Maskers };

  constructor(sources: SecretSources, credentials: Credentials) {
    this.#sources = sources;
    this.#credentials = credentials;
  }

  get serverText(): Masker {
    return this.#maskers().serverText;
  }

  get ownText(): Masker {
    return this.#maskers().ownText;
  }

  #maskers(): Maskers {
    const { authorization } = this.#credentials;
    if (!this.#cached || this.#cached.authorization !== authorization) {
      const sources = { ...this.#sources, values: [...(this.#sources.values ?? []), authorization] };
      const maskers = { serverText: new Masker(sources), ownText: new Masker(sources, { ownText: true }) };
      this.#cached = { authorization, maskers };
    }
    return this.#cached.maskers;
  }
}
