// A change's files by folder, with their counts. A folder's rows are made when it is opened.

import { button, element } from "./dom.js";

/**
 * @typedef {{path: string, old_path: string, status: string, added: number, deleted: number,
 *   binary?: boolean}} ChangedFile
 * @typedef {{open: (path: string) => void, findings: Map<string, unknown[]>, chosen: string}} Tree
 */

const OPEN_FILES = 300;

/**
 * @param {ChangedFile[]} files In the order of their paths.
 * @param {Tree} tree
 */
export function fileTree(files, tree, folder = "", open = files.length <= OPEN_FILES) {
  const groups = Map.groupBy(files, ({ path }) => {
    const slash = path.indexOf("/", folder.length);
    return slash < 0 ? path : path.slice(0, slash + 1);
  });
  const items = [...groups].map(([name, inside]) => {
    const row = name.endsWith("/")
      ? folderRow(inside, tree, folder, open)
      : fileRow(inside[0], tree, folder);
    return element("li", {}, row);
  });
  return element("ul", {}, ...items);
}

/**
 * @param {ChangedFile[]} files
 * @param {Tree} tree
 * @param {string} parent
 * @param {boolean} open
 */
function folderRow(files, tree, parent, open) {
  const [first, last] = [files[0].path, files[files.length - 1].path];
  let shared = 0;
  while (shared < first.length && first[shared] === last[shared]) shared++;
  const folder = first.slice(0, first.lastIndexOf("/", shared - 1) + 1);
  const summary = element("summary", {}, ...label(folder.slice(parent.length), files, tree));
  const node = element("details", { open: open || tree.chosen.startsWith(folder) }, summary);
  node.ontoggle = () => {
    if (node.open && node.children.length === 1) node.append(fileTree(files, tree, folder, open));
  };
  if (node.open) node.append(fileTree(files, tree, folder, open));
  return node;
}

/**
 * @param {ChangedFile} file
 * @param {Tree} tree
 * @param {string} folder
 */
function fileRow(file, tree, folder) {
  const name = label(file.path.slice(folder.length), [file], tree);
  const row = button(file.status, () => tree.open(file.path), ...name);
  row.title = `${file.path} (${file.status})`;
  row.dataset.path = file.path;
  row.ariaCurrent = String(file.path === tree.chosen);
  return row;
}

/**
 * @param {string} name
 * @param {ChangedFile[]} files
 * @param {Tree} tree
 */
function label(name, files, { findings }) {
  const found = files.reduce((sum, { path }) => sum + (findings.get(path)?.length ?? 0), 0);
  const badge = element("span", { className: "badge", title: "Findings" }, String(found));
  return [element("span", { className: "name" }, name), found ? badge : "", counts(files)];
}

/** @param {ChangedFile[]} files */
export function counts(files) {
  const node = element("span", { className: "counts" });
  const total = (/** @type {"added" | "deleted"} */ side) =>
    files.reduce((sum, file) => sum + file[side], 0).toLocaleString("en");
  if (files.every((file) => file.binary)) node.append("binary");
  else if (files.every((file) => file.status === "unchanged")) node.append("unchanged");
  else
    node.append(
      element("ins", {}, `+${total("added")}`),
      " ",
      element("del", {}, `−${total("deleted")}`),
    );
  return node;
}
