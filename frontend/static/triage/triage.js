// The inbox's row cursor. It is the keyboard focus, so Enter opens the failure mode.

const getTitleLinks = () => [...document.querySelectorAll("#modes .title")];
const getCheckboxes = () => [...document.querySelectorAll("#modes tbody [name=modes]")];
const getCurrentRow = () => document.activeElement.closest("#modes tbody tr");

onClick("[data-row-step]", (button) => {
  const nextIndex = getCurrentRow() ? getCurrentRow().sectionRowIndex + Number(button.dataset.rowStep) : 0;
  getTitleLinks()[nextIndex]?.focus();
});
onClick("[data-row-select]", () => getCurrentRow()?.querySelector("[name=modes]").click());
onClick("#modes [name=modes]", (checkbox) => {
  if (checkbox.matches("[data-select-all]")) getCheckboxes().forEach((other) => (other.checked = checkbox.checked));
  else document.querySelector("[data-select-all]").checked = false;
});
document.getElementById("modes")?.addEventListener("submit", () => {
  if (!getCurrentRow()) return;
  if (!getCheckboxes().some((checkbox) => checkbox.checked)) getCurrentRow().querySelector("[name=modes]").checked = true;
  sessionStorage.inboxRow = getCurrentRow().sectionRowIndex;
});
if (sessionStorage.inboxRow) {
  (getTitleLinks()[sessionStorage.inboxRow] ?? getTitleLinks().at(-1))?.focus();
  sessionStorage.removeItem("inboxRow");
}

// In the review queue, keys pressed while the next trace loads are buffered and applied to that trace.

let bufferedKeys = null;

document.addEventListener("htmx:beforeSend", ({ detail: { target, xhr } }) => {
  if (target.id !== "review-queue") return;
  bufferedKeys = [];
  xhr.addEventListener("loadend", () => {
    const wasRejected = xhr.status !== 200 || document.querySelector("[data-conflict]");
    const keys = wasRejected ? [] : bufferedKeys;
    bufferedKeys = null;
    for (const key of keys) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  });
});
document.addEventListener(
  "keydown",
  (event) => {
    const isShortcut = event.key.length === 1 && !(event.ctrlKey || event.metaKey || event.altKey);
    if (!isShortcut || !document.getElementById("review-queue") || event.target.closest("dialog, input, textarea")) return;
    // Ignore key auto-repeat, which would label several traces in a row.
    if (bufferedKeys || event.repeat) event.stopPropagation();
    if (!event.repeat) bufferedKeys?.push(event.key);
  },
  { capture: true },
);
