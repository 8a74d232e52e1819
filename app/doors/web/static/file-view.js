// One file of a change: its rows, loaded a page at a time, and the findings on their lines.

import { button, element } from "./dom.js";
import { codeNodes, MarkdownView } from "./markdown.js";

/**
 * @import { Finding, Suggestion } from "./protocol.js"
 * @typedef {[sign: string, before: number | null, after: number | null, [string, string][]]} Row
 * @typedef {{rows: Row[], page: number, pages: number, note: string}} Page
 * @typedef {(where: {page: number} | {line: number}) => Promise<Page>} Loader
 */

/** @type {Record<string, string>} */
const KINDS = { "+": "added", "-": "removed", "@": "hunk", "\\": "note", " ": "context" };

export class FileView {
  #unplaced = element("div", {});
  #table = element("table", { className: "rows" });
  #notice = element("p", { className: "quiet", role: "status" }, "Loading…");
  node = element("div", {}, this.#unplaced, this.#notice, this.#table);
  /** @type {Finding[]} */
  #findings = [];
  #load;
  #apply;

  /**
   * @param {Loader} load
   * @param {(suggestion: Suggestion) => void} apply
   */
  constructor(load, apply) {
    this.#load = load;
    this.#apply = apply;
  }

  /** @param {number} line To bring into view, or 0. */
  async start(line) {
    const found = await this.#page({ line }, (rows) => this.#table.append(rows));
    if (!found) return;
    if (found.page > 1) this.#table.before(this.#more(found.page - 1, -1));
    if (found.page < found.pages) this.#table.after(this.#more(found.page + 1, 1));
    const row = this.#row("new", line);
    row?.classList.add("chosen");
    row?.scrollIntoView({ block: "center" });
  }

  /** One whose line is not among the rows, or no longer has its code, goes on top. */
  annotate(findings = this.#findings) {
    this.#findings = findings;
    for (const stale of this.#table.querySelectorAll(".said")) stale.remove();
    this.#unplaced.replaceChildren();
    for (const finding of findings.toReversed()) {
      const row = this.#row(finding.side, finding.line);
      const stands = row?.lastChild?.textContent?.trim().startsWith(finding.code.trim());
      const where = `Line ${finding.line}${row ? ", which has changed since" : ""}`;
      const card = this.#card(finding, stands || !finding.line ? "" : where);
      const cell = element("td", { colSpan: 4 }, card);
      if (row && stands) row.after(element("tr", { className: "said" }, cell));
      else this.#unplaced.prepend(card);
    }
  }

  /**
   * @param {string} side
   * @param {number | null} line
   */
  #row(side, line) {
    return this.#table.querySelector(`[data-${side === "old" ? "old" : "new"}="${line}"]`);
  }

  /**
   * @param {Parameters<Loader>[0]} where
   * @param {(rows: HTMLElement) => void} put
   */
  async #page(where, put) {
    try {
      const found = await this.#load(where);
      this.#notice.textContent = found.note;
      put(element("tbody", {}, ...found.rows.map(rowNode)));
      this.annotate();
      return found;
    } catch (error) {
      this.#notice.textContent = error instanceof Error ? error.message : String(error);
      return undefined;
    }
  }

  /**
   * Later lines also come by themselves, as the reader nears them.
   * @param {number} page
   * @param {1 | -1} step
   */
  #more(page, step) {
    const load = async () => {
      if (node.ariaBusy === "true") return;
      node.ariaBusy = "true";
      const found = await this.#page({ page }, (rows) =>
        step > 0 ? this.#table.append(rows) : this.#table.prepend(rows),
      );
      node.ariaBusy = "false";
      if (!found) return;
      page += step;
      if (page < 1 || page > found.pages) node.remove();
    };
    const node = button("more", load, step > 0 ? "Later lines" : "Earlier lines");
    if (step > 0) new IntersectionObserver(([it]) => it.isIntersecting && load()).observe(node);
    return node;
  }

  /**
   * @param {Finding} finding
   * @param {string} where
   */
  #card({ level, title, body, suggestion }, where) {
    const label = element("b", {}, level);
    const heading = element("h4", {}, label, ` ${title} `, element("small", {}, where));
    const card = element("aside", { className: `finding ${level}` }, heading);
    card.append(new MarkdownView().show(body));
    if (!suggestion) return card;
    const lines = (/** @type {string[]} */ side, /** @type {string} */ sign) =>
      side.map((line) =>
        element("span", { className: `line ${KINDS[sign]}` }, ...codeNodes(sign + line)),
      );
    const diff = element("code", {}, ...lines(suggestion.old, "-"), ...lines(suggestion.new, "+"));
    card.append(element("div", { className: "code" }, element("pre", {}, diff)));
    card.append(button("", () => this.#apply(suggestion), "Apply"));
    return card;
  }
}

/** @param {Row} row */
function rowNode([sign, before, after, spans]) {
  const code = spans.flatMap(([className, text]) =>
    className ? [element("span", { className }, ...codeNodes(text))] : codeNodes(text),
  );
  const margins = [before ?? "", after ?? "", sign === "@" ? "⋯" : sign];
  const cells = margins.map((margin) => element("td", {}, String(margin)));
  const row = element("tr", { className: KINDS[sign] }, ...cells, element("td", {}, ...code));
  if (before) row.dataset.old = String(before);
  if (after) row.dataset.new = String(after);
  return row;
}
