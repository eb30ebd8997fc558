// The page's end of the worker: it starts at first use, and again after it is stopped.
import { SITE, load } from "./data.js";

const START_SECONDS = 300; // a download that fails part-way can leave Pyodide waiting
const STOPPED = { status: "not checked", message: "You stopped it." };

const timeout = (seconds) => AbortSignal.timeout(1000 * seconds);

// Settles with the worker's reply, or fails with the signal's reason.
function ask(worker, message, signal) {
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => (data.error ? reject(Error(data.error)) : resolve(data.result));
    worker.onerror = (event) => reject(Error(event.message ?? "the worker did not load"));
    signal.onabort = () => reject(signal.reason);
    worker.postMessage(message);
  });
}

export class Python {
  isReady = false;
  #started = null;
  #queue = Promise.resolve();

  constructor(page, runtime) {
    Object.assign(this, { page, runtime });
  }

  // A failure waits for the next check, which tries once more and reports it.
  warmUp() {
    if (!this.#started) (this.#started = this.#start()).catch(() => {});
  }

  // Whether it is ready, after any start that is under way.
  async started() {
    await this.#started?.catch(() => {});
    return this.isReady;
  }

  // `cells` are [name, code] pairs, run in order. The last is the one that is judged.
  check(cells, seconds, signal = new AbortController().signal) {
    this.#queue = this.#queue.then(() => this.#check(cells, seconds, signal));
    const stopped = new Promise((resolve) => (signal.onabort = () => resolve(STOPPED)));
    return Promise.race([stopped, this.#queue]);
  }

  async #start() {
    const checker = await load(`${this.page}.checker`);
    const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    const folder = new URL(this.runtime.folder, SITE).href;
    try {
      await ask(worker, { ...checker, ...this.runtime, folder }, timeout(START_SECONDS));
    } catch (error) {
      worker.terminate();
      throw error;
    }
    this.isReady = true;
    return worker;
  }

  async #check(cells, seconds, signal) {
    let worker;
    try {
      this.#started = this.#started?.catch(() => this.#start()) ?? this.#start();
      worker = await this.#started;
    } catch (error) {
      const advice = "Check your connection and try again, or go on in the notebook.";
      const message = `Python did not start (${error.message}). ${advice}`;
      return { status: "not checked", message };
    }
    if (signal.aborted) return STOPPED;
    try {
      return await ask(worker, cells, AbortSignal.any([signal, timeout(seconds)]));
    } catch (error) {
      worker.terminate();
      [this.#started, this.isReady] = [null, false];
      this.warmUp();
      const where = cells.length > 1 ? ", here or in an earlier part" : "";
      const message =
        error.name === "TimeoutError"
          ? `It was still running after ${seconds} seconds. An endless loop${where}?`
          : `It made Python crash (${error.message}). Endless recursion, or a huge array?`;
      return { status: "stopped", message };
    }
  }
}
