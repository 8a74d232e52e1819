// One question and its answer on the page.

import { button, element } from "./dom.js";
import { inlineMarkdown, link, MarkdownView } from "./markdown.js";

/**
 * @import { Asked, Part, Turn } from "./conversation.js"
 * @import { Reference, Subject, Suggestion, Verdict } from "./protocol.js"
 * @typedef {{decide: (verdict: Verdict) => void, retry: () => void, resolve: () => void,
 *   send: (question: string) => void, apply: (suggestion: Suggestion) => void,
 *   open: (path?: string, line?: number) => void}} Actions
 */

const PROGRESS = /^[█░]+ (\d+)\/(\d+) (.*)$/;
const PLACE = /^(.+?)(?::(\d+)(?:[-–]\d+)?)?$/s;
const STATES = {
  applied: "Applied",
  not_applied: "Not applied",
  dismissed: "Dismissed",
  unknown: "Unknown",
};

export class TurnView {
  #answer = element("div", { className: "answer" });
  /** @type {{part: Part, node: HTMLElement, markdown?: MarkdownView}[]} */
  #shown = [];
  #actions;

  /**
   * @param {Turn} turn
   * @param {Actions} actions
   */
  constructor(turn, actions) {
    this.turn = turn;
    this.#actions = actions;
    const question = element("p", { className: "question" }, turn.question);
    this.node = element("article", { className: "turn" }, question, this.#answer);
    this.update();
  }

  /** Parts are replaced, never changed, so identity tells which to draw again. */
  update() {
    for (const [index, part] of this.turn.parts.entries()) {
      const before = this.#shown[index];
      if (before?.part === part) continue;
      const markdown = part.type === "text" ? (before?.markdown ?? new MarkdownView()) : undefined;
      const node = this.#draw(part, markdown);
      if (!before) this.#answer.append(node);
      else if (before.node !== node) before.node.replaceWith(node);
      this.#shown[index] = { part, node, markdown };
    }
  }

  /**
   * Makes buttons of the paths in a finished answer, such as `cart.py:12`.
   * @param {() => Promise<string[]>} changed
   */
  async linkPaths(changed) {
    const spans = this.#answer.querySelectorAll(":scope > .markdown :not(pre, a, button) > code");
    if (!spans.length) return;
    const files = this.turn.parts
      .flatMap((part) => (part.type === "references" ? part.references : []))
      .filter(({ type }) => type === "premerge.file");
    const known = new Set([...(await changed()), ...files.map(({ id }) => id)]);
    for (const span of spans) {
      const [, path = "", line] = PLACE.exec(span.textContent ?? "") ?? [];
      if (!known.has(path) || span.closest("button")) continue;
      const opener = button("path", () => this.#actions.open(path, Number(line ?? 0)));
      span.replaceWith(opener);
      opener.append(span);
    }
  }

  /**
   * @param {Part} part
   * @returns {HTMLElement}
   */
  #draw(part, markdown = new MarkdownView()) {
    switch (part.type) {
      case "text":
        return markdown.show(part.text);
      case "activity":
        return element("p", { className: "activity" }, inlineMarkdown(part.text));
      case "progress":
        return progress(part.text);
      case "references":
        return references(part.references, this.#actions);
      case "subject":
        return subject(part, this.#actions);
      case "confirmation":
        return confirmation(part, this.#actions);
      case "stopped":
      case "error": {
        const retry = button("retry", this.#actions.retry, "Try again");
        const message = element("p", { role: part.type === "error" ? "alert" : null }, part.text);
        return element("div", { className: part.type }, message, retry);
      }
    }
  }
}

/** @param {string} line */
function progress(line) {
  const node = element("p", { className: "progress" });
  const [, done, total, label = line] = PROGRESS.exec(line) ?? [];
  if (total) {
    node.append(element("progress", { max: Number(total), value: Number(done) }));
    node.append(`${done}/${total} `);
  }
  node.append(inlineMarkdown(label));
  return node;
}

/**
 * @param {Reference[]} found
 * @param {Actions} actions
 */
function references(found, { open }) {
  const items = found.map(({ type, id, data: { line }, metadata }) => {
    const { display_name: name, display_url: url } = metadata;
    if (type === "premerge.page") return element("li", {}, link(url, name));
    return element(
      "li",
      {},
      button("path", () => open(id, line), line ? `${name}:${line}` : name),
    );
  });
  return element("ul", { className: "references", ariaLabel: "References" }, ...items);
}

/**
 * @param {Subject} subject
 * @param {Actions} actions
 */
function subject({ findings }, { apply, open }) {
  const fixes = findings.flatMap(({ suggestion, title }) => {
    if (!suggestion) return [];
    const { path, line } = suggestion;
    const place = button("path", () => open(path, line), element("code", {}, `${path}:${line}`));
    const what = element("span", {}, place, ` ${title}`);
    return element(
      "li",
      {},
      button("act", () => apply(suggestion), "Apply"),
      what,
    );
  });
  const list = fixes.length ? element("ul", { ariaLabel: "Suggestions" }, ...fixes) : "";
  return element(
    "div",
    { className: "subject" },
    list,
    button("", () => open(), "Open the change"),
  );
}

/**
 * @param {Asked} asked
 * @param {Actions} actions
 */
function confirmation(asked, actions) {
  const { title, message, verdict, outcome } = asked;
  const state = outcome?.state ?? (verdict ? "pending" : "waiting");
  return element(
    "section",
    { className: `confirmation ${state}`, ariaLabel: title, tabIndex: -1 },
    element("h2", {}, title),
    new MarkdownView().show(message),
    element("footer", { role: verdict ? "status" : null }, ...footer(asked, actions)),
  );
}

/**
 * What the server said came of it, never what was clicked.
 * @param {Asked} asked
 * @param {Actions} actions
 */
function footer({ verdict, outcome }, { decide, resolve, send }) {
  if (!verdict) {
    return [
      button("primary", () => decide("accepted"), "Accept"),
      button("", () => decide("dismissed"), "Dismiss"),
      element("span", {}, "Nothing changes until you accept."),
    ];
  }
  if (!outcome) return ["Waiting for the outcome…"];
  const { state, reason, undo } = outcome;
  return [
    element("p", {}, element("b", {}, `${STATES[state]}.`), reason && ` ${reason}`),
    undo && button("act", () => send(undo), "Undo"),
    state === "unknown" ? button("", resolve, "Check again") : "",
  ];
}
