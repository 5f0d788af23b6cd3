// Runs searches beside the page, so that typing never waits.

/** @import { Answer } from "flamegraph/matcher.js" */

import { frames } from "flamegraph/profile.js";

/** How long a pattern may take, in milliseconds. */
const PATIENCE = 2000;

export class Search {
  #onAnswer;
  #worker = this.#startWorker();
  /** @type {string | undefined} what the worker is at */
  #asked;
  #timer = 0;
  #answered = "";
  /** @type {Answer} */
  #answer = {};

  /** @param {() => void} onAnswer */
  constructor(onAnswer) {
    this.#onAnswer = onAnswer;
  }

  /**
   * Returns the latest answer. If that is to another text, onAnswer will be called.
   * @param {string} text
   */
  for(text) {
    if (text === "") {
      this.#answered = "";
      this.#answer = {};
    }
    if (text !== this.#answered && this.#asked === undefined) {
      this.#asked = text;
      this.#worker.postMessage(text);
    }
    return { ...this.#answer, isStale: text !== this.#answered };
  }

  #startWorker() {
    const worker = new Worker(import.meta.resolve("flamegraph/matcher.js"), { type: "module" });
    // Only functions are searched. A process would match all its stacks, with no row in the table.
    worker.postMessage(frames.map(({ name, short, kind }) => (kind === "process" ? [] : [name, short ?? []].flat())));
    worker.onmessage = (/** @type {MessageEvent<Answer | string>} */ { data }) => {
      if (typeof data === "string") {
        this.#timer = setTimeout(() => this.#giveUp(), PATIENCE);
      } else {
        this.#take(data);
      }
    };
    return worker;
  }

  #giveUp() {
    this.#worker.onmessage = null;
    this.#worker.terminate();
    this.#worker = this.#startWorker();
    this.#take({ fault: "it takes too long" });
  }

  /** @param {Answer} answer */
  #take(answer) {
    clearTimeout(this.#timer);
    this.#answered = this.#asked ?? "";
    this.#asked = undefined;
    this.#answer = answer;
    this.#onAnswer();
  }
}
