// Runs turns, one at a time, and keeps the page in step with the conversation.

import { add, asHistory, conclude, inDoubt, load, save, settle } from "./conversation.js";
import { ask, ChatError, outcomeOf, verdictOn } from "./protocol.js";
import { TurnView } from "./turn-view.js";

/**
 * @import { ChangeView } from "./change-view.js"
 * @import { Part, Turn } from "./conversation.js"
 * @import { Message, Server, Suggestion, Verdict } from "./protocol.js"
 * @typedef {{changed: () => void, workspace: () => Promise<string | undefined>}} Page
 *   `changed` is called when a turn starts or ends. `workspace` asks what the server is serving.
 */

/** @type {Part} */
const STOPPED = { type: "stopped", text: "Stopped." };
const NEAR_END_PIXELS = 48;
/** The card says all that these do. */
const TOLD_BY_OUTCOME = ["bad_confirmation", "not_applied"];

export class Chat {
  /** @type {Turn[][]} The newest first. */
  earlier = [];
  /** @type {TurnView[]} */
  #views = [];
  /** @type {AbortController | undefined} */
  #running;
  #workspace = "";
  #frame = 0;
  #server;
  #log;
  #changes;
  #page;

  /**
   * @param {Server} server
   * @param {HTMLElement} log
   * @param {ChangeView} changes
   * @param {Page} page
   */
  constructor(server, log, changes, page) {
    this.#server = server;
    this.#log = log;
    this.#changes = changes;
    this.#page = page;
    addEventListener("pagehide", () => this.stop());
  }

  get busy() {
    return this.#running !== undefined;
  }

  get turns() {
    return this.#views.map((view) => view.turn);
  }

  /**
   * Each repository has its own conversation.
   * @param {string} workspace
   */
  enter(workspace) {
    if (workspace === this.#workspace || this.busy) return;
    this.#workspace = workspace;
    const { turns, earlier } = load(workspace);
    this.earlier = earlier;
    this.#replace(turns);
  }

  /**
   * Starts a new chat, or goes back to an earlier one. The present one is kept.
   * @param {Turn[]} turns
   */
  switchTo(turns = []) {
    this.stop();
    this.earlier = [this.turns, ...this.earlier].filter((chat) => chat.length && chat !== turns);
    this.#replace(turns);
    this.#save();
    this.#page.changed();
  }

  /**
   * @param {string} question
   * @param {Suggestion} [suggestion]
   */
  send(question, suggestion) {
    if (this.busy) return;
    this.#settle("skipped");
    const before = [...this.#views];
    this.#run(this.#show({ question, suggestion, parts: [] }), async (signal) => {
      const workspace = (await this.#page.workspace()) ?? this.#workspace;
      if (workspace !== this.#workspace && !signal.aborted) {
        this.#running?.abort();
        this.#running = undefined;
        this.enter(workspace);
        if (!suggestion) this.send(question);
        this.#page.changed();
      }
      await Promise.all(before.map((view) => this.#resolve(view)));
      const messages = asHistory(before.map((view) => view.turn));
      return { messages: [...messages, { role: "user", content: question }], suggestion };
    });
  }

  /** @param {Suggestion} suggestion */
  apply(suggestion) {
    this.send(`Apply the suggestion for ${suggestion.path}:${suggestion.line}`, suggestion);
  }

  stop() {
    const view = this.#views.at(-1);
    if (!this.#running || !view) return;
    this.#running.abort();
    add(view.turn, STOPPED);
    this.#finish(view);
  }

  /** @param {Turn[]} turns */
  #replace(turns) {
    this.#views = [];
    this.#log.replaceChildren();
    this.#changes.forget();
    for (const turn of turns) this.#ended(this.#show(turn));
  }

  #save() {
    save(this.#workspace, { turns: this.turns, earlier: this.earlier });
  }

  /** @param {Verdict} verdict */
  #decide(verdict) {
    const view = this.#views.at(-1);
    const asked = this.busy ? undefined : this.#settle(verdict);
    if (view && asked) this.#run(view, async () => ({ messages: [verdictOn(asked, verdict)] }));
  }

  /** @param {Parameters<typeof settle>[1]} verdict */
  #settle(verdict) {
    const view = this.#views.at(-1);
    const asked = view && settle(view.turn, verdict);
    view?.update();
    if (asked) this.#save();
    return asked;
  }

  /**
   * Only the server knows what came of a click whose answer did not arrive.
   * @param {TurnView} view
   */
  async #resolve(view) {
    for (const asked of inDoubt(view.turn)) {
      conclude(view.turn, asked, await outcomeOf(this.#server, asked));
      view.update();
      this.#save();
    }
  }

  /** The new attempt replaces the failed one, unless that holds the record of a decision. */
  #retry() {
    const view = this.#views.at(-1);
    if (!view || this.busy) return;
    if (!view.turn.parts.some((part) => part.type === "confirmation")) {
      this.#views.pop()?.node.remove();
    }
    this.send(view.turn.question, view.turn.suggestion);
  }

  /** @param {Turn} turn */
  #show(turn) {
    /** @type {TurnView} */
    const view = new TurnView(turn, {
      decide: (verdict) => this.#decide(verdict),
      retry: () => this.#retry(),
      resolve: () => this.#resolve(view),
      send: (question) => this.send(question),
      apply: (suggestion) => this.apply(suggestion),
      open: (path, line) => this.#changes.open(this.#subjectOf(view), path, line),
    });
    this.#views.push(view);
    this.#log.append(view.node);
    return view;
  }

  /**
   * The change that a turn is about, with the findings of the latest review of it.
   * @param {TurnView} view
   */
  #subjectOf(view) {
    const subjects = (/** @type {Turn[]} */ turns) =>
      turns.flatMap(({ parts }) => parts.filter((part) => part.type === "subject"));
    const upToIt = this.turns.slice(0, this.#views.indexOf(view) + 1);
    const { source = "", repo_path = null, findings = [] } = subjects(upToIt).at(-1) ?? {};
    const review = subjects(this.turns).findLast(
      (other) => other.source === source && other.repo_path === repo_path && other.findings.length,
    );
    return { source, repo_path, findings: findings.length ? findings : (review?.findings ?? []) };
  }

  /**
   * @param {TurnView} view
   * @param {(signal: AbortSignal) => Promise<{messages: Message[]}>} request
   */
  async #run(view, request) {
    this.#running = new AbortController();
    const { signal } = this.#running;
    view.node.ariaBusy = "true";
    this.#page.changed();
    scrollToEnd();
    try {
      for await (const event of ask(this.#server, await request(signal), signal)) {
        if (signal.aborted) return;
        add(view.turn, event);
        this.#frame ||= requestAnimationFrame(() => this.#paint(view));
      }
    } catch (error) {
      if (!signal.aborted) fail(view.turn, error);
    }
    if (!signal.aborted) this.#finish(view);
  }

  /** @param {TurnView} view */
  #finish(view) {
    this.#running = undefined;
    view.node.ariaBusy = "false";
    this.#paint(view);
    this.#save();
    this.#changes.forget();
    this.#ended(view);
    this.#page.changed();
  }

  /** @param {TurnView} view */
  #ended(view) {
    this.#resolve(view);
    view.linkPaths(() => this.#changes.pathsIn(this.#subjectOf(view)));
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

/**
 * @param {Turn} turn
 * @param {unknown} error
 */
function fail(turn, error) {
  if (!(error instanceof ChatError)) {
    add(turn, { type: "error", text: `The page failed: ${error}` });
  } else if (!TOLD_BY_OUTCOME.includes(error.code)) {
    add(turn, { type: "error", text: error.message });
  } else if (
    turn.parts.findLast((p) => p.type === "confirmation")?.outcome?.state === "not_applied"
  ) {
    add(turn, { type: "stopped", text: "" });
  }
}

export function scrollToEnd() {
  scrollTo(0, document.documentElement.scrollHeight);
}
