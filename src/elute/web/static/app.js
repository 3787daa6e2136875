// Entry point of every page. Handles the events of forms and buttons, and starts polling.

import "./uploads.js";
import "./what-if.js";
import {
  clearNotification,
  getFormEntries,
  getPageUrl,
  refreshPage,
  schedulePoll,
  sendRequest,
  showNotification,
} from "./page.js";

const COPY_NOTIFICATION_MS = 1500;

let lastCorrectionRequest = Promise.resolve();

/** Post the corrections in `form`. Requests are sent in sequence, so that the server stores the last change. */
function saveCorrections(form) {
  const body = getFormEntries(form);
  const url = form.getAttribute("action");
  lastCorrectionRequest = lastCorrectionRequest.then(() => sendRequest(url, { method: "POST", body }));
  refreshPage(lastCorrectionRequest);
}

/** Store the entries of `form` in the URL, and refresh the fields that depend on `changedInput`. */
function handleTaskChange(form, changedInput) {
  // A result's page also shows the form, but keeps its URL.
  if (location.pathname === form.getAttribute("action")) history.replaceState(null, "", getPageUrl());
  if (changedInput.matches("[data-refresh-on-change]")) refreshPage();
}

/** Append an empty row to the table in the field of `button`. */
function addTableRow(button) {
  const lastRow = button.closest(".field").querySelector("tr:last-child");
  const newRow = lastRow.cloneNode(true);
  for (const input of newRow.querySelectorAll("input")) input.value = "";
  lastRow.after(newRow);
  newRow.querySelector("input").focus();
}

/** Copy the text of the element before `button` to the clipboard. */
async function copyPrecedingText(button) {
  await navigator.clipboard.writeText(button.previousElementSibling.textContent);
  showNotification("Copied.");
  setTimeout(clearNotification, COPY_NOTIFICATION_MS);
}

document.addEventListener("change", ({ target }) => {
  if (target.form?.matches("[data-corrections]")) {
    saveCorrections(target.form);
  } else if (target.form?.matches("[data-task]")) {
    handleTaskChange(target.form, target);
  }
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.matches("[data-corrections]")) {
    // Corrections are saved on each change.
    event.preventDefault();
  } else if (form.dataset.confirm && !confirm(form.dataset.confirm)) {
    event.preventDefault();
  }
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-add-row]")) {
    addTableRow(target);
  } else if (target.matches("[data-copy]")) {
    copyPrecedingText(target);
  }
});

schedulePoll(document);
