// Runs turns, one at a time, and keeps the page in step with the conversation.

import { add, asHistory, load, save, settle } from "./conversation.js";
import { ask, ChatError, verdictOn } from "./protocol.js";
import { TurnView } from "./turn-view.js";

/**
 * @import { Part } from "./conversation.js"
 * @import { Message, Server, Verdict } from "./protocol.js"
 */

/** @type {Part} */
const STOPPED = { type: "stopped", text: "Stopped." };
const NEAR_END_PIXELS = 48;

export class Chat {
  /** @type {TurnView[]} */
  #views = [];
  /** @type {AbortController | undefined} */
  #running;
  #frame = 0;
  #server;
  #log;
  #onChange;

  /**
   * @param {Server} server
   * @param {HTMLElement} log
   * @param {() => void} onChange Called when a turn starts or ends.
   */
  constructor(server, log, onChange) {
    this.#server = server;
    this.#log = log;
    this.#onChange = onChange;
    for (const turn of load()) this.#show(turn);
    addEventListener("pagehide", () => this.stop());
  }

  get busy() {
    return this.#running !== undefined;
  }

  get turns() {
    return this.#views.map((view) => view.turn);
  }

  /** @param {string} question */
  send(question) {
    if (this.busy) return;
    this.#settle("skipped");
    const messages = asHistory(this.turns);
    messages.push({ role: "user", content: question });
    this.#run(this.#show({ question, parts: [] }), messages);
  }

  stop() {
    const view = this.#views.at(-1);
    if (!this.#running || !view) return;
    this.#running.abort();
    add(view.turn, STOPPED);
    this.#finish(view);
  }

  clear() {
    this.stop();
    this.#views = [];
    this.#log.replaceChildren();
    save([]);
    this.#onChange();
  }

  /** @param {Verdict} verdict */
  #decide(verdict) {
    const view = this.#views.at(-1);
    const asked = this.busy ? undefined : this.#settle(verdict);
    if (view && asked) this.#run(view, [verdictOn(asked, verdict)]);
  }

  /** @param {Parameters<typeof settle>[1]} verdict */
  #settle(verdict) {
    const view = this.#views.at(-1);
    const asked = view && settle(view.turn, verdict);
    view?.update();
    return asked;
  }

  /** The new attempt replaces the failed one, unless that holds the record of a decision. */
  #retry() {
    const view = this.#views.at(-1);
    if (!view || this.busy) return;
    if (!view.turn.parts.some((part) => part.type === "confirmation")) {
      this.#views.pop()?.node.remove();
    }
    this.send(view.turn.question);
  }

  /** @param {import("./conversation.js").Turn} turn */
  #show(turn) {
    const view = new TurnView(turn, {
      decide: (verdict) => this.#decide(verdict),
      retry: () => this.#retry(),
    });
    this.#views.push(view);
    this.#log.append(view.node);
    return view;
  }

  /**
   * @param {TurnView} view
   * @param {Message[]} messages
   */
  async #run(view, messages) {
    this.#running = new AbortController();
    const { signal } = this.#running;
    view.node.ariaBusy = "true";
    this.#onChange();
    scrollToEnd();
    try {
      for await (const event of ask(this.#server, { messages }, signal)) {
        if (signal.aborted) return;
        add(view.turn, event);
        this.#frame ||= requestAnimationFrame(() => this.#paint(view));
      }
    } catch (error) {
      const text = error instanceof ChatError ? error.message : `The page failed: ${error}`;
      if (!signal.aborted) add(view.turn, { type: "error", text });
    }
    if (!signal.aborted) this.#finish(view);
  }

  /** @param {TurnView} view */
  #finish(view) {
    this.#running = undefined;
    view.node.ariaBusy = "false";
    this.#paint(view);
    save(this.turns);
    this.#onChange();
  }

  /**
   * Follows the answer until its question is at the top, so that a long report is read from its
   * start. It follows further for a user who scrolls to the end, and not for one who scrolls up.
   * @param {TurnView} view
   */
  #paint(view) {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const below = document.documentElement.scrollHeight - scrollY - innerHeight;
    view.update();
    if (below > NEAR_END_PIXELS) return;
    if (view.node.getBoundingClientRect().top < 0) scrollToEnd();
    else view.node.scrollIntoView();
  }
}

export function scrollToEnd() {
  scrollTo(0, document.documentElement.scrollHeight);
}
