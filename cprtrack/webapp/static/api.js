// Requests to the server, whose side of them is listed in routes.py.
// Addresses are relative, so that they carry the page's token.

const MAX_UPLOAD_MB = 20;
const BYTES_PER_MB = 1e6;
const SERVER_STOPPED =
  "cprtrack has stopped, so this was not done. Start it again, and use the page that opens.";

/**
 * @param {string} address
 * @param {RequestInit} [options]
 */
async function fetchOrThrow(address, options) {
  const response = await fetch(address, options).catch(() => null);
  if (!response) throw new Error(SERVER_STOPPED);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {object} request
 * @returns {Promise<Answers[Name]>}
 */
export async function call(name, request = {}) {
  const response = await fetchOrThrow(`api/${name}`, { method: "POST", body: JSON.stringify(request) });
  return response.json();
}

/**
 * The frame's image, and its time in seconds, which is null if the video records none.
 * @param {string} video
 * @param {number} frame
 */
export async function fetchFrame(video, frame) {
  const response = await fetchOrThrow(`frame?${new URLSearchParams({ video, frame: String(frame) })}`);
  const image = await createImageBitmap(await response.blob());
  const time = response.headers.get("x-time-s");
  return { image, timeS: time === null ? null : Number(time) };
}

/** @param {string} name a file's path from the opened folder */
export function addressOf(name) {
  return `files/${name.split("/").map(encodeURIComponent).join("/")}`;
}

/**
 * As uploads.py takes it.
 * @param {File} file
 */
export async function asUpload(file) {
  if (file.size > MAX_UPLOAD_MB * BYTES_PER_MB) {
    throw new Error(`${file.name} is over ${MAX_UPLOAD_MB} MB, and so is not the table that is asked for.`);
  }
  return { name: file.name, content: (await file.bytes()).toBase64() };
}
