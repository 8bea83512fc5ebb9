// The parts that screens are made of. A field checks what was typed before it passes it on.

import { element } from "./dom.js";

/** @typedef {Record<string, unknown>} Properties */
/** @typedef {{ target: HTMLInputElement }} FieldEvent */

/**
 * @param {Child} content
 * @param {() => unknown} action
 * @param {Properties} properties
 */
export function button(content, action, properties = {}) {
  return element("button", { type: "button", onclick: () => action(), ...properties }, content);
}

/**
 * The one that does what a screen is for.
 * @param {string} text
 * @param {() => unknown} action
 * @param {Properties} properties
 */
export function mainButton(text, action, properties = {}) {
  return button(text, action, { class: "main", ...properties });
}

/**
 * @param {Child} content
 * @param {boolean} isOn
 * @param {() => unknown} action
 * @param {Properties} properties
 */
export function toggle(content, isOn, action, properties = {}) {
  return button(content, action, { "aria-pressed": String(isOn), ...properties });
}

/**
 * A small cross.
 * @param {string} label what it does
 * @param {() => unknown} action
 */
export function removeButton(label, action) {
  return button("×", action, { class: "quiet", "aria-label": label, title: label });
}

/**
 * @param {string} text
 * @param {(file: File) => unknown} onChosen
 */
export function fileButton(text, onChosen) {
  /** @param {FieldEvent} event */
  const onchange = ({ target }) => {
    const file = target.files?.[0];
    target.value = ""; // so that the same file can be chosen again
    return file && onChosen(file);
  };
  const input = element("input", { type: "file", accept: ".csv,.tsv,.txt", class: "unseen", onchange });
  return element("label", { class: "button" }, text, input);
}

/** @param {import("./history.js").History} history */
export function undoButtons(history) {
  return [
    button("Undo", () => history.undo(), { title: "Ctrl+Z", disabled: !history.canUndo }),
    button("Redo", () => history.redo(), { title: "Ctrl+Shift+Z", disabled: !history.canRedo }),
  ];
}

// Fields

/**
 * @param {string} text
 * @param {Child[]} controls
 */
export function field(text, ...controls) {
  return element("label", { class: "field" }, element("span", {}, text), controls);
}

/**
 * @param {string} text
 * @param {boolean} checked
 * @param {(checked: boolean) => unknown} onChange
 * @param {Properties} properties
 */
export function checkbox(text, checked, onChange, properties = {}) {
  const onchange = (/** @type {FieldEvent} */ event) => onChange(event.target.checked);
  const input = element("input", { type: "checkbox", checked, onchange, ...properties });
  return element("label", { class: "check" }, input, element("span", {}, text));
}

/**
 * @param {(string | string[])[]} options each a pair [value, text], or one text that is both
 * @param {string} value
 * @param {(value: string) => unknown} onChange
 * @param {Properties} properties
 */
export function menu(options, value, onChange, properties = {}) {
  const items = options.map((option) => {
    const [ownValue, text] = Array.isArray(option) ? option : [option, option];
    return element("option", { value: ownValue }, text);
  });
  const onchange = (/** @type {FieldEvent} */ event) => onChange(event.target.value);
  return element("select", { value, onchange, ...properties }, items);
}

/**
 * @param {string} value
 * @param {(text: string) => unknown} onChange
 * @param {Properties} properties
 */
export function textInput(value, onChange, properties = {}) {
  const onchange = (/** @type {FieldEvent} */ event) => onChange(event.target.value.trim());
  return element("input", { type: "text", autocomplete: "off", value, onchange, ...properties });
}

/**
 * @typedef {object} Limits
 * @property {number} [min]
 * @property {number} [above]
 * @property {number} [max]
 * @property {boolean} [whole]
 * @property {string} [ifEmpty] what no number means. Without it, one is required.
 */

/**
 * @param {string} label
 * @param {number | null | undefined} value
 * @param {Limits} limits
 * @param {(value: number | null) => unknown} onChange gets null only if the limits allow an empty field
 * @param {Properties} properties
 */
export function numberField(label, value, limits, onChange, properties = {}) {
  const check = (/** @type {string} */ text) => onChange(checkedNumber(label, text, limits));
  const own = { class: "number", inputmode: "decimal", placeholder: limits.ifEmpty, ...properties };
  return field(label, textInput(String(value ?? ""), check, own));
}

/**
 * @param {string} label
 * @param {string} text with a decimal point or comma
 * @param {Limits} limits
 */
function checkedNumber(label, text, { min = -Infinity, above = -Infinity, max = Infinity, whole, ifEmpty }) {
  if (text === "" && ifEmpty !== undefined) return null;
  if (/^[1-9]\d{0,2},\d{3}$/.test(text))
    throw new Error(`${label}: write ${text} with a point, or with no comma.`);
  const number = /^-?\d*[.,]?\d+$/.test(text) ? Number(text.replace(",", ".")) : Number.NaN;
  if (number >= min && number > above && number <= max && (!whole || Number.isInteger(number))) return number;
  const wanted = [
    whole ? "a whole number" : "a number",
    Number.isFinite(min) && `from ${min}`,
    Number.isFinite(above) && `above ${above}`,
    Number.isFinite(max) && `up to ${max}`,
  ];
  throw new Error(`${label}: give ${wanted.filter(Boolean).join(" ")}.`);
}

// Text and layout

/**
 * @param {Child} title
 * @param {Child[]} children
 */
export function section(title, ...children) {
  return element("section", {}, element("h2", {}, title), children);
}

/**
 * A section that the user opens.
 * @param {string} title
 * @param {Child[]} children
 */
export function folded(title, ...children) {
  return element("details", {}, element("summary", {}, title), children);
}

/** @param {Child[]} children */
export function row(...children) {
  return element("div", { class: "row" }, children);
}

/** @param {Child[]} children */
export function hint(...children) {
  return element("p", { class: "hint" }, children);
}

/** @param {Child[]} children */
export function warning(...children) {
  return element("div", { class: "warning" }, children);
}

/** @param {Child} text */
export function aside(text) {
  return element("span", { class: "aside" }, text);
}

export function spacer() {
  return element("span", { class: "spacer" });
}

/** @param {string} colour */
export function colourDot(colour) {
  return element("span", { class: "dot", style: `background: ${colour}` });
}

/**
 * @param {string} id
 * @param {Child} items
 */
export function list(id, items) {
  return element("ul", { class: "list", id }, items);
}

/**
 * An item of a list that can be chosen, with any buttons of its own.
 * @param {boolean} isChosen
 * @param {() => unknown} choose
 * @param {Child} content
 * @param {Child[]} extras
 */
export function choice(isChosen, choose, content, ...extras) {
  return element("li", { class: isChosen && "chosen" }, button(content, choose, { class: "choice" }), extras);
}

/** @param {Record<string, string>} meanings by their keys */
export function keyList(meanings) {
  const items = Object.entries(meanings).map(([keys, meaning]) => [
    element("dt", {}, element("kbd", {}, keys)),
    element("dd", {}, meaning),
  ]);
  return folded("Keys", element("dl", { class: "keys" }, items));
}

/**
 * @param {Child[]} headings
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  /**
   * @param {string} tag
   * @param {Child[]} contents
   */
  function line(tag, contents) {
    const cells = contents.map((content) => element(tag, {}, content));
    return element("tr", {}, cells);
  }
  const lines = rows.map((contents) => line("td", contents));
  return element("table", {}, element("thead", {}, line("th", headings)), element("tbody", {}, lines));
}

/**
 * What stands in the middle of a page that has nothing to show yet.
 * @param {string} title
 * @param {Child[]} children
 */
export function emptyPage(title, ...children) {
  return element("div", { class: "empty" }, element("h1", {}, title), children);
}

/**
 * Such as "1 video" or "3 videos".
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
