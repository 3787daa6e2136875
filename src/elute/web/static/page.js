// Requests, notifications and partial page updates.
//
// The server always renders a whole page. An update replaces only the elements whose `data-version` has changed, which
// preserves typed text, scroll positions and focus. An element marked `data-placeholder` replaces nothing. The page is
// polled for as long as it contains an element marked `data-pending`.

// Polling starts fast, since many jobs finish within a second, and backs off during long jobs.
const INITIAL_POLL_INTERVAL_MS = 80;
const MAX_POLL_INTERVAL_MS = 1000;
const POLL_BACKOFF_FACTOR = 1.1;
const CONNECTION_ERROR = "Elute is not running at this address. Start it again with “elute app”; your work is kept.";

export const rootUrl = document.body.dataset.rootUrl;

let latestRefreshId = 0;
let pollTimer;

/** Return the entries of `form` as URLSearchParams. */
export function getFormEntries(form) {
  return new URLSearchParams(new FormData(form));
}

/** Show `message` at the bottom of the window, styled as an error if `isError`. */
export function showNotification(message, { isError = false } = {}) {
  const notification = document.getElementById("notification");
  notification.textContent = message;
  notification.classList.toggle("is-error", isError);
}

export function clearNotification() {
  showNotification("");
}

/** Fetch `url` with `options`. Return the response, or show the error and return undefined. */
export async function sendRequest(url, options) {
  let message;
  try {
    const response = await fetch(url, options);
    if (response.ok) return response;
    const errorPage = parseHtml(await response.text());
    message = errorPage.querySelector(".error p")?.textContent ?? CONNECTION_ERROR;
  } catch {
    message = CONNECTION_ERROR;
  }
  showNotification(message, { isError: true });
  return undefined;
}

/** Return the URL that renders the current page. For a task's form, it includes the current entries. */
export function getPageUrl() {
  const form = document.querySelector("form[data-task]");
  return form ? `${form.getAttribute("action")}?${getFormEntries(form)}` : location.href;
}

/** Update the page from `pendingResponse`, and poll again after `pollIntervalMs` if a job is pending. */
export async function refreshPage(
  pendingResponse = sendRequest(getPageUrl()),
  pollIntervalMs = INITIAL_POLL_INTERVAL_MS,
) {
  latestRefreshId += 1;
  const refreshId = latestRefreshId;
  clearTimeout(pollTimer);
  const response = await pendingResponse;
  if (!response) return;
  const html = await response.text();
  // Responses can arrive out of order, so only that of the latest request is applied.
  if (refreshId !== latestRefreshId) return;
  const newPage = parseHtml(html);
  replaceChangedElements(newPage);
  schedulePoll(newPage, pollIntervalMs);
}

/** Refresh after `pollIntervalMs` if the document `page` shows a pending job. */
export function schedulePoll(page, pollIntervalMs = INITIAL_POLL_INTERVAL_MS) {
  if (!page.querySelector("[data-pending]")) return;
  const nextIntervalMs = Math.min(POLL_BACKOFF_FACTOR * pollIntervalMs, MAX_POLL_INTERVAL_MS);
  pollTimer = setTimeout(() => refreshPage(sendRequest(getPageUrl()), nextIntervalMs), pollIntervalMs);
}

function parseHtml(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

/** Replace each versioned element that has another version in the document `newPage`, and restore the focus. */
function replaceChangedElements(newPage) {
  const focusedElement = document.activeElement;
  for (const element of document.querySelectorAll("[data-version]")) {
    const newElement = newPage.getElementById(element.id);
    // An element is disconnected if an ancestor was replaced earlier in this loop.
    if (!element.isConnected || !newElement) continue;
    if (newElement.dataset.version === element.dataset.version || "placeholder" in newElement.dataset) continue;
    if (element.tagName === "OPTION") {
      // Replacing a selected option would reset the selection.
      element.textContent = newElement.textContent;
      element.dataset.version = newElement.dataset.version;
    } else {
      element.replaceWith(newElement.cloneNode(true));
    }
  }
  if (!focusedElement.isConnected) {
    const replacement = document.getElementById(focusedElement.id) ?? document.getElementById("main");
    replacement.focus({ preventScroll: true });
  }
}
