// Behaviour that any page can enable with data attributes. CONTRIBUTING.md lists them.

function showToast(text, tone = "") {
  const toast = Object.assign(document.createElement("p"), { className: `toast ${tone}`, textContent: text });
  document.getElementById("toasts").append(toast);
  setTimeout(() => toast.remove(), 7000);
}

function onClick(selector, handler) {
  document.addEventListener("click", (event) => {
    const target = event.target.closest(selector);
    if (target) handler(target, event);
  });
}

onClick("[data-copy]", (button) => {
  // The Clipboard API is unavailable over plain HTTP, which many first installations use.
  getSelection().selectAllChildren(button.parentElement.querySelector("code"));
  if (document.execCommand("copy")) showToast("Copied to the clipboard.");
});
onClick("[data-go-back]", () => history.back());
onClick("[data-open]", (button) => document.getElementById(button.dataset.open).showModal());
onClick("[data-close]", (button) => button.closest("dialog").close());
onClick("[data-toggle-theme]", () => {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.theme = isDark ? "light" : "dark";
  document.dispatchEvent(new Event("themechange"));
});
onClick("html", (_, event) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(event.target);
});
onClick("tr[data-href]", (row, event) => {
  if (!event.target.closest("a, button, input, select, label, [popover]") && getSelection().isCollapsed) location.href = row.dataset.href;
});

document.addEventListener("change", (event) => {
  if (event.target.closest("[data-autosubmit]")) event.target.form.requestSubmit();
});
document.addEventListener("submit", (event) => {
  const message = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (message && !confirm(message)) event.preventDefault();
});

function getShortcutElements() {
  const scope = document.querySelector("dialog[open]") ?? document;
  return [...scope.querySelectorAll("[data-key]:not(:disabled)")];
}

function showShortcutHelp() {
  const dialog = document.getElementById("shortcuts");
  const labels = new Map(getShortcutElements().map((item) => [item.dataset.key, item.dataset.keyLabel ?? item.textContent]));
  labels.set("?", "Show keyboard shortcuts");
  dialog.querySelector("dl").replaceChildren(
    ...[...labels].flatMap(([key, label]) => {
      const term = document.createElement("dt");
      term.append(Object.assign(document.createElement("kbd"), { textContent: key }));
      return [term, Object.assign(document.createElement("dd"), { textContent: label })];
    }),
  );
  dialog.showModal();
}

document.addEventListener("keydown", (event) => {
  const hasModifier = event.ctrlKey || event.metaKey;
  if (event.key === "Enter" && hasModifier) return event.target.form?.requestSubmit();
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  if (event.defaultPrevented || hasModifier || event.altKey || isTyping) return;
  if (event.key === "?" && document.getElementById("shortcuts")) return showShortcutHelp();
  const target = getShortcutElements().find((item) => item.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  if (target.matches("textarea, select, input:not([type=checkbox], [type=radio], [type=submit])")) target.focus();
  else target.click();
});

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const isJson = xhr.getResponseHeader("Content-Type") === "application/json";
  showToast(isJson ? JSON.parse(xhr.responseText).detail : `The request failed with HTTP status ${xhr.status}.`, "error");
});
document.addEventListener("htmx:sendError", ({ detail }) => {
  if (detail.requestConfig.verb !== "get") showToast("Could not connect to the server. Your change was not saved.", "error");
});
setTimeout(() => document.querySelectorAll(".toast:not(.error)").forEach((toast) => toast.remove()), 7000);
