// Copies the chat page's libraries out of node_modules, with their versions and licences.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const target = join(import.meta.dirname, "../../app/doors/web/static/vendor");
const libraries = {
  "markdown-it": "dist/browser/markdown-it.umd.min.js",
  dompurify: "dist/purify.min.js",
};
const insideMarkdownIt = ["entities", "linkify-it", "mdurl", "punycode.js", "uc.micro"];

const folderOf = (name) => join(import.meta.dirname, "node_modules", name);
const read = (...path) => readFileSync(join(...path), "utf8");

function notice(folder) {
  const { name, version } = JSON.parse(read(folder, "package.json"));
  const licence = readdirSync(folder).find((file) => /^LICENSE(-MIT)?(\.txt)?$/.test(file));
  return `======== ${name} ${version} ========\n\n${read(folder, licence).trim()}\n`;
}

function dependencyFolder(name) {
  const require = createRequire(join(folderOf("markdown-it"), "package.json"));
  let folder = require.resolve(name);
  while (!dirname(folder).endsWith("node_modules")) folder = dirname(folder);
  return folder;
}

for (const [name, file] of Object.entries(libraries)) {
  const code = read(folderOf(name), file).replace(/\/\/# sourceMappingURL=.*\s*$/, "");
  writeFileSync(join(target, `${name}.js`), code);
}
const folders = [
  ...Object.keys(libraries).map(folderOf),
  ...insideMarkdownIt.map(dependencyFolder),
];
const heading = `The browser builds of markdown-it and DOMPurify, from their npm packages, and the
licences of everything in them. To update them, in manifest/vscode:

    npm install --save-dev --save-exact markdown-it dompurify && npm run vendor
`;
writeFileSync(join(target, "LICENSES.txt"), [heading, ...folders.map(notice)].join("\n"));
