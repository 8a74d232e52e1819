// The view of a change: its files on one side, and the chosen file on the other.

import { byId, element } from "./dom.js";
import { counts, fileTree } from "./file-tree.js";
import { FileView } from "./file-view.js";
import { getJson } from "./protocol.js";

/**
 * @import { ChangedFile } from "./file-tree.js"
 * @import { Finding, Server, Subject, Suggestion } from "./protocol.js"
 * @typedef {Omit<Subject, "type">} Viewed
 */

const dialog = byId("change", HTMLDialogElement);
const title = byId("change-title", HTMLElement);
const verdict = byId("verdict", HTMLElement);
const filter = byId("filter", HTMLInputElement);
const tree = byId("tree", HTMLElement);
const fileTitle = byId("file-title", HTMLElement);
const pane = byId("file", HTMLElement);
const narrow = matchMedia("(width < 48rem)");

export class ChangeView {
  /** @type {Viewed} */
  #subject = { source: "", repo_path: null, findings: [] };
  /** @type {ChangedFile[]} */
  #files = [];
  /** @type {Map<string, Finding[]>} */
  #findings = new Map();
  /** @type {Map<string, Promise<string[]>>} */
  #paths = new Map();
  /** @type {FileView | undefined} */
  #view;
  #chosen = "";
  #asked = { line: 0, also: "" };
  #server;
  #apply;

  /**
   * @param {Server} server
   * @param {(suggestion: Suggestion) => void} apply
   */
  constructor(server, apply) {
    this.#server = server;
    this.#apply = apply;
    filter.oninput = () => this.#drawTree();
    filter.onkeydown = ({ key }) => {
      const [first] = this.#matching();
      if (key === "Enter" && first) this.#choose(first.path);
    };
    byId("files", HTMLElement).onkeydown = moveFocus;
    byId("close-change", HTMLElement).onclick = () => dialog.close();
    byId("previous-file", HTMLElement).onclick = () => this.#step(-1);
    byId("next-file", HTMLElement).onclick = () => this.#step(1);
    byId("all-files", HTMLElement).onclick = () => {
      dialog.dataset.pane = "files";
      this.#rowOf(this.#chosen)?.focus();
    };
  }

  /**
   * The paths that can be opened, asked for once until `forget`.
   * @param {Viewed} subject
   */
  pathsIn(subject) {
    const key = `${subject.repo_path} ${subject.source}`;
    /** @type {(change: {files: ChangedFile[]}) => string[]} */
    const paths = ({ files }) => files.map((file) => file.path);
    const found = this.#paths.get(key) ?? this.#get(subject, "").then(paths, () => []);
    this.#paths.set(key, found);
    return found;
  }

  forget() {
    this.#paths.clear();
  }

  /** @param {Viewed} subject */
  async open(subject, path = "", line = 0) {
    this.#subject = subject;
    this.#chosen = filter.value = "";
    for (const part of [verdict, tree, fileTitle, pane]) part.replaceChildren();
    title.textContent = "Loading…";
    dialog.dataset.pane = "files";
    dialog.showModal();
    const change = await this.#get(subject, "").catch((error) => ({ compared: error.message }));
    if (this.#subject !== subject) return;
    title.textContent = change.compared;
    this.#files = change.files ?? [];
    if (!change.files) return;
    const size = `${this.#files.length.toLocaleString("en")} file${this.#files.length === 1 ? "" : "s"} `;
    title.append(element("small", {}, size, this.#files.length ? counts(this.#files) : ""));
    this.#found(subject.findings, path);
    if (path) this.#choose(path, line);
    else if (this.#files.length && !narrow.matches) this.#choose(this.#files[0].path, 0, false);
    this.#check(subject);
  }

  /** @param {Viewed} subject */
  async #check(subject) {
    Object.assign(verdict, { className: "", textContent: "Checking…" });
    const check = await this.#get(subject, "/findings").catch((error) => {
      return { verdict: "unknown", headline: `Not checked. ${error.message}`, findings: [] };
    });
    if (this.#subject !== subject) return;
    Object.assign(verdict, { className: check.verdict, textContent: check.headline });
    // A review repeats the check's findings, which may have been mended since.
    const reviewed = subject.findings.filter((finding) => finding.by_model);
    if (check.findings.length || reviewed.length < subject.findings.length) {
      this.#found([...check.findings, ...reviewed]);
    }
  }

  /**
   * A file that did not change is listed too, if it has a finding or was asked for.
   * @param {Finding[]} findings
   */
  #found(findings, asked = "") {
    this.#findings = Map.groupBy(findings, (finding) => finding.path);
    const known = new Set(["", ...this.#files.map((file) => file.path)]);
    for (const path of new Set([asked, ...this.#findings.keys()])) {
      if (known.has(path)) continue;
      this.#files.push({ path, old_path: path, status: "unchanged", added: 0, deleted: 0 });
    }
    this.#files.sort((a, b) => (a.path < b.path ? -1 : 1));
    this.#drawTree();
    this.#view?.annotate(this.#findings.get(this.#chosen) ?? []);
    if (this.#chosen && this.#linesOf(this.#chosen) !== this.#asked.also) {
      this.#choose(this.#chosen, this.#asked.line, false);
    }
  }

  /**
   * The lines that have findings, which are shown even where they did not change.
   * @param {string} path
   */
  #linesOf(path) {
    const lines = (this.#findings.get(path) ?? []).map(({ line, side }) => side === "new" && line);
    return [...new Set(lines.filter(Boolean))].slice(0, 300).join();
  }

  #matching() {
    const words = filter.value.toLowerCase().split(/\s+/);
    return this.#files.filter(({ path }) => words.every((w) => path.toLowerCase().includes(w)));
  }

  #drawTree() {
    const focused = tree.querySelector(":focus")?.getAttribute("data-path");
    const files = this.#matching();
    const open = (/** @type {string} */ path) => this.#choose(path);
    const none = filter.value ? "No file matches." : "No changes.";
    tree.replaceChildren(
      files.length
        ? fileTree(files, { open, findings: this.#findings, chosen: this.#chosen })
        : element("p", { className: "quiet" }, none),
    );
    if (focused) this.#rowOf(focused)?.focus();
  }

  /** @param {string} path */
  #rowOf(path) {
    return [...tree.querySelectorAll("button")].find((row) => row.dataset.path === path);
  }

  /** @param {string} path */
  #choose(path, line = 0, focus = true) {
    const [file] = this.#files.filter((one) => one.path === path);
    const subject = this.#subject;
    const also = this.#linesOf(path);
    this.#chosen = path;
    this.#asked = { line, also };
    tree.querySelector("[aria-current=true]")?.setAttribute("aria-current", "false");
    if (!this.#rowOf(path)) this.#drawTree();
    this.#rowOf(path)?.setAttribute("aria-current", "true");
    this.#rowOf(path)?.scrollIntoView({ block: "nearest" });
    const names = file.old_path === path ? path : `${file.old_path} → ${path}`;
    const status = ["modified", "unchanged"].includes(file.status) ? "" : `${file.status} `;
    fileTitle.replaceChildren(names, element("small", {}, status, counts([file])));
    this.#view = new FileView(
      (where) => this.#get(subject, "/file", { path, also, ...where }),
      (suggestion) => {
        dialog.close();
        this.#apply(suggestion);
      },
    );
    dialog.dataset.pane = "file";
    pane.replaceChildren(this.#view.node);
    pane.scrollTo(0, 0);
    if (focus) pane.focus();
    this.#view.annotate(this.#findings.get(path) ?? []);
    this.#view.start(line);
  }

  /** @param {number} step */
  #step(step) {
    const files = this.#matching();
    const next = files.at(
      (files.findIndex(({ path }) => path === this.#chosen) + step) % files.length,
    );
    if (next) this.#choose(next.path, 0, false);
  }

  /**
   * @param {Viewed} subject
   * @param {string} part
   */
  #get({ source, repo_path }, part, more = {}) {
    const query = new URLSearchParams({ source, repo_path: repo_path ?? "", ...more });
    return getJson(this.#server, `api/change${part}?${query}`);
  }
}

/**
 * The arrow keys go from the filter down the rows that are showing.
 * @param {KeyboardEvent} event
 */
function moveFocus(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const rows = [filter, ...tree.querySelectorAll("summary, button")];
  const showing = rows.filter((row) => row instanceof HTMLElement && row.checkVisibility());
  const next = showing[showing.indexOf(document.activeElement ?? filter) + step];
  if (next instanceof HTMLElement) next.focus();
}
