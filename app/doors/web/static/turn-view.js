// One question and its answer on the page.

import { button, element } from "./dom.js";
import { inlineMarkdown, link, MarkdownView } from "./markdown.js";

/**
 * @import { Asked, Part, Turn } from "./conversation.js"
 * @import { Reference, Verdict } from "./protocol.js"
 * @typedef {{decide: (verdict: Verdict) => void, retry: () => void}} Actions
 */

const PROGRESS = /^[█░]+ (\d+)\/(\d+) (.*)$/;
const OUTCOMES = {
  accepted: "Accepted",
  dismissed: "Dismissed. Nothing was changed.",
  skipped: "Not answered. Nothing was changed.",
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
        return references(part.references);
      case "confirmation":
        return confirmation(part, this.#actions);
      case "stopped":
        return element("p", { className: "stopped" }, part.text);
      case "error": {
        const retry = button("retry", this.#actions.retry, "Try again");
        const message = element("p", { role: "alert" }, part.text);
        return element("div", { className: "error" }, message, retry);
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

/** @param {Reference[]} found */
function references(found) {
  const items = found.map(({ type, data, metadata: { display_name: name, display_url: url } }) => {
    const place = data.line ? `${name}:${data.line}` : name;
    return element("li", {}, type === "premerge.page" ? link(url, name) : place);
  });
  return element("ul", { className: "references", ariaLabel: "References" }, ...items);
}

/**
 * @param {Asked} asked
 * @param {Actions} actions
 */
function confirmation({ title, message, verdict }, { decide }) {
  const footer = verdict
    ? [OUTCOMES[verdict]]
    : [
        button("primary", () => decide("accepted"), "Accept"),
        button("", () => decide("dismissed"), "Dismiss"),
        element("span", {}, "Nothing changes until you accept."),
      ];
  return element(
    "section",
    { className: `confirmation ${verdict ?? "waiting"}`, ariaLabel: title, tabIndex: -1 },
    element("h2", {}, title),
    new MarkdownView().show(message),
    element("footer", {}, ...footer),
  );
}
