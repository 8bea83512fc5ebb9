// Building the page. Text only ever becomes text nodes, never markup.

const MESSAGE_DURATION_MS = 4000;

export function byId(id) {
  return document.getElementById(id);
}

// A child may be a node, a text or a list of them. One that is false, null or empty is left out, so
// `condition && child` shows a child only under that condition.
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export function button(text, onclick, properties = {}) {
  return element("button", { onclick, ...properties }, text);
}

export function field(text, input) {
  return element("label", {}, element("span", {}, text), input);
}

export function heading(...children) {
  return element("h2", {}, ...children);
}

export function row(...children) {
  return element("div", { className: "row" }, ...children);
}

export function hint(...children) {
  return element("p", { className: "hint" }, ...children);
}

export function inlineHint(text) {
  return element("span", { className: "hint" }, text);
}

export function keyName(name) {
  return element("kbd", {}, name);
}

export function colourDot(colour) {
  const dot = element("span", { className: "dot" });
  dot.style.background = colour;
  return dot;
}

export function list(id, items) {
  return element("ul", { className: "list", id }, items);
}

// An item of a list that can be chosen by a click.
export function choiceItem(isChosen, onclick, ...children) {
  return element("li", { className: isChosen ? "choice chosen" : "choice", onclick }, ...children);
}

// Each option is a pair [value, text], or one text that is both.
export function dropDown(options, chosenValue, onChange = null) {
  const items = options.map((option) => {
    const [value, text] = Array.isArray(option) ? option : [option, option];
    return element("option", { value, selected: value === chosenValue }, text);
  });
  return element("select", { onchange: (event) => onChange?.(event.target.value) }, items);
}

// `onChange` gets a number, or null if the field was emptied.
export function numberInput(value, onChange, properties = {}) {
  const onchange = (event) => {
    const text = event.target.value;
    onChange(text === "" ? null : Number(text));
  };
  return element("input", { type: "number", value: value ?? "", onchange, ...properties });
}

let messageTimer;

// A message goes away by itself.
export function showMessage(text) {
  setMessage(text, "");
  messageTimer = setTimeout(clearMessage, MESSAGE_DURATION_MS);
}

// An error stays until it is cleared or replaced.
export function showError(text) {
  setMessage(text, "error");
}

export function clearMessage() {
  setMessage("", "");
}

function setMessage(text, className) {
  clearTimeout(messageTimer);
  const message = byId("message");
  message.textContent = text;
  message.className = className;
  message.hidden = !text;
}
