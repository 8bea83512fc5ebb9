// Links by which files are downloaded.

import { addressOf } from "../api.js";
import { element } from "../dom.js";
import { hint, table } from "../widgets.js";

/** @param {string} path from the opened folder */
export function download(path) {
  return element("a", { href: addressOf(path), download: path.split("/").at(-1) }, "Download");
}

/**
 * @param {string[]} exports
 * @param {string[]} results
 */
export function fileList(exports, results) {
  const rowOf = (/** @type {string} */ path) => [path, download(path)];
  return [
    element("div", { id: "exports" }, table(["Exports, with your edits", ""], exports.map(rowOf))),
    exports.length === 0 && hint("None yet. Choose a format, and press Export."),
    table(["Poses as they were tracked, without your edits", ""], results.map(rowOf)),
  ];
}
