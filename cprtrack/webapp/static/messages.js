// Notices, errors and questions.

const NOTICE_DURATION_MS = 4000;

const box = /** @type {HTMLElement} */ (document.getElementById("message"));
let timer = 0;

box.onclick = clearMessage;

/**
 * A notice goes away by itself.
 * @param {string} text
 */
export function showNotice(text) {
  show(text, "");
  timer = setTimeout(clearMessage, NOTICE_DURATION_MS);
}

/**
 * An error stays until it is clicked, a change succeeds, or another screen opens.
 * @param {string} text
 */
export function showError(text) {
  show(asSentence(text), "error");
}

export function clearError() {
  if (box.className === "error") clearMessage();
}

export function clearMessage() {
  show("", "");
}

/**
 * @param {string} text
 * @param {string} className
 */
function show(text, className) {
  clearTimeout(timer);
  box.textContent = text;
  box.className = className;
  box.hidden = !text;
}

/**
 * A file's name at the start keeps its letter case.
 * @param {string} text
 */
export function asSentence(text) {
  const capitalised = text.replace(/^[a-z](?=[a-z]*[ ,])/, (letter) => letter.toUpperCase());
  return /[.?!]$/.test(capitalised) ? capitalised : `${capitalised}.`;
}

/**
 * @param {string} question
 * @param {string} yes the text of the button that agrees
 * @returns {Promise<boolean>}
 */
export function confirmed(question, yes) {
  const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("question"));
  dialog.querySelector("#question-text")?.replaceChildren(question);
  dialog.querySelector("#question-yes")?.replaceChildren(yes);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes");
  });
}
