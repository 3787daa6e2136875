// Uploads by drag and drop, file dialog or paste.
//
// On a task's form, an upload is selected in a file field. On any other page, the browser opens the upload's page.
// An upload is `{ files, directoryName }`: one file, or the files of a directory of spectra.

import { clearNotification, rootUrl, sendRequest, showNotification } from "./page.js";

const MAX_FILE_BYTES = Number(document.body.dataset.maxFileBytes);
const BYTES_PER_MEGABYTE = 2 ** 20;
// Tells the reader that pasted text is UTF-8.
const BYTE_ORDER_MARK = "\ufeff";

/** Post one upload. Return the `name` and `key` of its workspace item, or show the error and return undefined. */
async function sendUpload({ files, directoryName }) {
  const name = directoryName ?? files[0].name;
  const totalBytes = files.reduce((total, file) => total + file.size, 0);
  if (totalBytes > MAX_FILE_BYTES) {
    const limit = `${MAX_FILE_BYTES / BYTES_PER_MEGABYTE} MB`;
    const message = `${name} is larger than the limit of ${limit}. Split it, or remove what is not needed.`;
    showNotification(message, { isError: true });
    return undefined;
  }
  const body = new FormData();
  for (const file of files) body.append("file", file, file.name);
  if (directoryName) body.append("directory", directoryName);
  showNotification(`Adding ${name}…`);
  const response = await sendRequest(`${rootUrl}files`, { method: "POST", body });
  if (!response) return undefined;
  clearNotification();
  const { key } = await response.json();
  return { name, key };
}

/** Return the file field that contains `eventTarget`, or else the form's first one that suits `uploads`, or null. */
function findFileField(uploads, eventTarget) {
  const enclosingField = eventTarget?.closest?.("[data-accepts-files]");
  if (enclosingField) return enclosingField;
  const isModel = /\.elute$/i.test(uploads[0].files[0]?.name);
  const selector = isModel ? "#field-MODEL" : "[data-accepts-files]:not(#field-MODEL)";
  return document.querySelector(`form[data-task] ${selector}`);
}

/** Select the workspace `items` in the file field with the ID `fieldId`, and refresh the form. */
function selectItems(fieldId, items) {
  const field = document.getElementById(fieldId);
  const [firstSelect, ...otherSelects] = field.querySelectorAll("select");
  for (const select of otherSelects) select.value = "";
  firstSelect.multiple = items.length > 1;
  firstSelect.replaceChildren(...items.map(({ name, key }) => new Option(name, key, true, true)));
  // An empty version forces the refresh to replace these temporary options.
  field.dataset.version = "";
  firstSelect.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Send `uploads` in sequence, and then select or open them. `eventTarget` is the element that received them. */
async function addUploads(uploads, eventTarget) {
  if (!uploads.length) return;
  // A refresh may replace the field during the upload, so only its ID is kept.
  const fieldId = findFileField(uploads, eventTarget)?.id;
  const items = [];
  for (const upload of uploads) {
    const item = await sendUpload(upload);
    if (!item) return;
    items.push(item);
  }
  if (fieldId) {
    selectItems(fieldId, items);
  } else {
    location.assign(items.length > 1 ? rootUrl : rootUrl + items[0].key);
  }
}

/** Return the files directly inside `directoryEntry`, a FileSystemDirectoryEntry. */
async function readDirectoryFiles(directoryEntry) {
  const reader = directoryEntry.createReader();
  const files = [];
  // readEntries returns one batch per call, and an empty batch at the end.
  while (true) {
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return files;
    for (const entry of entries) {
      if (entry.isFile) files.push(await new Promise((resolve, reject) => entry.file(resolve, reject)));
    }
  }
}

/** Return the upload for `item`, a dropped DataTransferItem. */
async function readDroppedItem(item) {
  const entry = item.webkitGetAsEntry();
  if (entry?.isDirectory) return { files: await readDirectoryFiles(entry), directoryName: entry.name };
  return { files: [item.getAsFile()] };
}

/** Return the uploads for the `files` of a file dialog. Subdirectories of a selected directory are ignored. */
function groupSelectedFiles(files) {
  const directoryName = files[0]?.webkitRelativePath.split("/")[0];
  if (!directoryName) return files.map((file) => ({ files: [file] }));
  const topLevelFiles = files.filter((file) => file.webkitRelativePath === `${directoryName}/${file.name}`);
  return [{ files: topLevelFiles, directoryName }];
}

function hasFiles(dragEvent) {
  return dragEvent.dataTransfer.types.includes("Files");
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-upload]");
  if (!button) return;
  const input = document.createElement("input");
  input.type = "file";
  input.multiple = true;
  input.webkitdirectory = button.dataset.upload === "directory";
  input.addEventListener("change", () => addUploads(groupSelectedFiles([...input.files]), button));
  input.click();
});

document.addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});

document.addEventListener("dragleave", () => document.body.classList.remove("dragging"));

document.addEventListener("drop", async (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  const fileItems = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  addUploads(await Promise.all(fileItems.map(readDroppedItem)), event.target);
});

document.addEventListener("paste", (event) => {
  if (event.target.matches?.("input, textarea:not([data-accepts-cells])")) return;
  event.preventDefault();
  // Excel also puts an image of the cells on the clipboard, so only the text is read.
  const text = event.clipboardData.getData("text/plain");
  if (!text.trim().includes("\n")) {
    showNotification("Copy a block of cells with its headers, and paste again.", { isError: true });
    return;
  }
  addUploads([{ files: [new File([BYTE_ORDER_MARK, text], "Pasted cells.tsv")] }], event.target);
});
