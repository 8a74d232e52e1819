// Markdown from models, issues and diffs is hostile until shown. The parser writes HTML in it as
// text, the sanitiser keeps a short list of tags, and the page's policy stops what both miss.

import { button, element } from "./dom.js";

const parser = markdownit({ html: false, linkify: true });
const { escapeHtml } = parser.utils;
// Otherwise file names such as setup.py and README.md would become links to strangers' sites.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

const TAGS = "p br hr h1 h2 h3 h4 h5 h6 blockquote ul ol li a em strong s code pre span";
const ALLOWED = {
  ALLOWED_TAGS: `${TAGS} table thead tbody tr th td`.split(" "),
  ALLOWED_ATTR: ["href", "class", "start", "align"],
  ADD_URI_SAFE_ATTR: ["start", "align"],
  ALLOWED_URI_REGEXP: /^https?:\/\//i,
  ALLOW_DATA_ATTR: false,
  ALLOW_ARIA_ATTR: false,
};
/** These reorder the text around them, so that code would read as something it is not. */
const DIRECTION_MARKS = /([\u202A-\u202E\u2066-\u2069])/g;
const LINE_KINDS = new Map([
  ["+", "added"],
  ["-", "removed"],
  ["@", "hunk"],
  [" ", "context"],
]);

const { rules } = parser.renderer;
rules.fence = rules.code_block = (tokens, index) => {
  const { content, info } = tokens[index];
  const isDiff = /^(diff|patch)\b/.test(info.trim());
  const code = isDiff ? diffHtml(content) : codeHtml(content);
  return `<pre class="${isDiff ? "diff" : "plain"}"><code>${code}</code></pre>`;
};
rules.code_inline = (tokens, index) => `<code>${codeHtml(tokens[index].content)}</code>`;
// Loading an image would tell its host that the page was open, and whatever its address spells.
rules.image = (tokens, index) => {
  const address = escapeHtml(String(tokens[index].attrGet("src")));
  return `<a href="${address}">[image: ${escapeHtml(tokens[index].content) || address}]</a>`;
};
// The policy forbids style attributes.
rules.th_open = rules.td_open = (tokens, index) => {
  const align = /left|center|right/.exec(String(tokens[index].attrGet("style")))?.[0] ?? "left";
  return `<${tokens[index].tag} align="${align}">`;
};

/** Markdown that grows. Blocks that did not change stay, and so does a selection in them. */
export class MarkdownView {
  node = element("div", { className: "markdown" });
  /** @type {string[]} */
  #shown = [];

  /** @param {string} text */
  show(text) {
    const blocks = blocksHtml(text);
    let same = 0;
    while (same < blocks.length && blocks[same] === this.#shown[same]) same++;
    for (const stale of [...this.node.children].slice(same)) stale.remove();
    this.node.append(sanitised(blocks.slice(same).join("")));
    this.#shown = blocks;
    return this.node;
  }
}

/** @param {string} text One line. */
export function inlineMarkdown(text) {
  return sanitised(parser.renderInline(text));
}

/**
 * @param {string} address
 * @param {string} text
 */
export function link(address, text) {
  return sanitised(`<a href="${escapeHtml(address)}">${escapeHtml(text)}</a>`);
}

/** @param {string} text */
function blocksHtml(text) {
  const tokens = parser.parse(text, {});
  const blocks = [];
  let start = 0;
  for (const [index, token] of tokens.entries()) {
    if (token.level > 0 || token.nesting > 0) continue;
    blocks.push(parser.renderer.render(tokens.slice(start, index + 1), parser.options, {}).trim());
    start = index + 1;
  }
  return blocks;
}

/** @param {string} html */
function sanitised(html) {
  const fragment =
    DOMPurify.sanitize(html, { ...ALLOWED, RETURN_DOM_FRAGMENT: true }) ?? new DocumentFragment();
  for (const anchor of fragment.querySelectorAll("a")) {
    Object.assign(anchor, { target: "_blank", rel: "noopener noreferrer", title: anchor.href });
  }
  for (const block of fragment.querySelectorAll("pre")) {
    const frame = element("div", { className: "code" });
    block.replaceWith(frame);
    frame.append(block);
    // Browsers offer the clipboard only on HTTPS and loopback.
    if (navigator.clipboard) frame.append(copyButton(block));
  }
  return fragment;
}

/** @param {HTMLElement} block */
function copyButton(block) {
  const copy = async () => {
    const written = navigator.clipboard.writeText(block.textContent ?? "");
    made.textContent = await written.then(
      () => "Copied",
      () => "Not allowed",
    );
    setTimeout(() => made.replaceChildren("Copy"), 1500);
  };
  const made = button("copy", copy, "Copy");
  return made;
}

/** @param {string} mark */
function markName(mark) {
  return `U+${mark.charCodeAt(0).toString(16).toUpperCase()}`;
}

/** @param {string} code */
function codeHtml(code) {
  const named = (/** @type {string} */ mark) => `<span class="mark">${markName(mark)}</span>`;
  return escapeHtml(code).replace(DIRECTION_MARKS, named);
}

/** @param {string} code */
export function codeNodes(code) {
  const pieces = code.split(DIRECTION_MARKS);
  return pieces.map((x, at) => (at % 2 ? element("span", { className: "mark" }, markName(x)) : x));
}

/** @param {string} diff */
function diffHtml(diff) {
  const lines = diff.split(/(?<=\n)/);
  /** A removed `-- comment` also starts with three dashes, so all three lines must agree. */
  const namesFiles = (/** @type {number} */ at) =>
    ["--- ", "+++ ", "@@"].every((start, offset) => lines[at + offset]?.startsWith(start));
  const spans = lines.map((line, at) => {
    const marked = namesFiles(at) || namesFiles(at - 1) ? undefined : LINE_KINDS.get(line[0]);
    const kind = marked ?? (line.startsWith("diff ") ? "file" : "header");
    return `<span class="line ${kind}">${codeHtml(line)}</span>`;
  });
  return spans.join("");
}
