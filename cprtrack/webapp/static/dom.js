// Building the page. Text only ever becomes text nodes, never markup.

export const $ = (id) => document.getElementById(id);

export function h(tag, properties = {}, ...children) {
  const { colour, ...rest } = properties;
  const element = Object.assign(document.createElement(tag), rest);
  if (colour) element.style.background = colour;
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const button = (text, onclick, properties = {}) => h("button", { onclick, ...properties }, text);
export const field = (text, input) => h("label", {}, h("span", {}, text), input);
export const row = (...children) => h("div", { className: "row" }, ...children);
export const hint = (...children) => h("p", { className: "hint" }, ...children);
export const key = (name) => h("kbd", {}, name);

export function choice(options, value, onchange = null) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const items = pairs.map(([own, text]) => h("option", { value: own, selected: own === value }, text));
  return h("select", { onchange: (event) => onchange?.(event.target.value) }, items);
}

export function number(value, onchange, properties = {}) {
  const changed = ({ target }) => onchange(target.value === "" ? null : Number(target.value));
  return h("input", { type: "number", value: value ?? "", onchange: changed, ...properties });
}

let fading;

export function tell(text, failed = false) {
  clearTimeout(fading);
  Object.assign($("message"), { textContent: text, className: failed ? "error" : "", hidden: !text });
  if (!failed) fading = setTimeout(() => tell("", true), 4000);
}
