// Building the page. A screen describes what it should look like, and `update` changes only what differs.
// Elements therefore stay in place under the user, with their focus, their typing and their clicks.
// Text only ever becomes text nodes, never markup.

import { act } from "./actions.js";

/** @type {WeakMap<Node, Markup>} What each element was last made to be. */
const markupOf = new WeakMap();
/** @type {WeakSet<EventTarget>} Fields whose content the user has changed, and which is not yet saved. */
const unsavedFields = new WeakSet();
/** @type {WeakSet<EventTarget>} */
const fieldsBeingSaved = new WeakSet();

addEventListener("input", (event) => unsavedFields.add(event.target ?? window), { capture: true });
addEventListener("focusout", (event) => unsavedFields.delete(event.target ?? window));

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * An element with another `key` than before is made anew, as it stands for another thing.
 * @param {string} tag
 * @param {Record<string, unknown>} properties
 * @param {Child[]} children
 * @returns {Markup}
 */
export function element(tag, properties = {}, ...children) {
  return { tag, properties, children: flatten(children) };
}

/**
 * A child that shows nothing becomes an empty text, so that those after it keep their places.
 * @param {Child} child
 * @returns {(Markup | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === false || child === null || child === undefined) return [""];
  return [typeof child === "number" ? String(child) : child];
}

/**
 * Make an element's children be as described.
 * @param {Element} parent
 * @param {Child} children
 */
export function update(parent, children) {
  const wanted = flatten(children);
  const nodes = [...parent.childNodes];
  for (const [index, markup] of wanted.entries()) {
    const old = nodes.at(index);
    const node = old && canBecome(old, markup) ? old : create(markup);
    fill(node, markup);
    if (!old) parent.append(node);
    else if (node !== old) old.replaceWith(node);
  }
  for (const surplus of nodes.slice(wanted.length)) surplus.remove();
}

/**
 * @param {Node} node
 * @param {Markup | string} markup
 */
function canBecome(node, markup) {
  if (typeof markup === "string") return node instanceof Text;
  const old = markupOf.get(node);
  return old?.tag === markup.tag && old.properties.key === markup.properties.key;
}

/** @param {Markup | string} markup */
function create(markup) {
  return typeof markup === "string" ? new Text() : document.createElement(markup.tag);
}

/**
 * @param {Node} node
 * @param {Markup | string} markup
 */
function fill(node, markup) {
  if (typeof markup === "string") {
    if (node.nodeValue !== markup) node.nodeValue = markup;
    return;
  }
  const target = /** @type {HTMLElement} */ (node);
  const old = markupOf.get(target)?.properties ?? {};
  markupOf.set(target, markup);
  update(target, markup.children); // first, since a menu's value has to be among its options
  for (const name of Object.keys({ ...old, ...markup.properties })) {
    setProperty(target, name, markup.properties[name], old[name]);
  }
}

/**
 * @param {HTMLElement} target
 * @param {string} name of an attribute, or of a handler such as "onclick"
 * @param {unknown} value
 * @param {unknown} oldValue
 */
function setProperty(target, name, value, oldValue) {
  if (name.startsWith("on")) {
    Reflect.set(target, name, typeof value === "function" ? handlerFor(target, value) : null);
  } else if (name === "checked" || (name === "value" && target.matches("input, select"))) {
    const isUsers = unsavedFields.has(target) || fieldsBeingSaved.has(target);
    if (!isUsers && Reflect.get(target, name) !== value) Reflect.set(target, name, value ?? "");
  } else if (name === "key" || value === oldValue) {
    return;
  } else if (name === "style") {
    target.style.cssText = String(value ?? ""); // the page's policy forbids the attribute
  } else if (value === false || value === null || value === undefined) {
    target.removeAttribute(name);
  } else {
    target.setAttribute(name, value === true ? "" : String(value));
  }
}

/**
 * @param {HTMLElement} target
 * @param {Function} handler
 */
function handlerFor(target, handler) {
  /** @param {Event} event */
  async function save(event) {
    unsavedFields.delete(target);
    fieldsBeingSaved.add(target);
    try {
      await handler(event);
    } finally {
      fieldsBeingSaved.delete(target);
    }
  }
  return (/** @type {Event} */ event) => act(() => (event.type === "change" ? save(event) : handler(event)));
}
