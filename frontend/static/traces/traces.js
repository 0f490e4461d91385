// The trace list's drawer, and navigation in a span waterfall.

function isUnmodifiedClick(event) {
  return !(event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
}

function getAdjacentItem(items, step) {
  const index = items.findIndex((item) => item.hasAttribute("aria-current"));
  return items[index < 0 ? 0 : index + step];
}

function setCurrentItem(item) {
  item.parentElement.querySelector(":scope > [aria-current]")?.removeAttribute("aria-current");
  item.setAttribute("aria-current", "true");
  item.scrollIntoView({ block: "nearest" });
}

// Only a target's latest request may update it, so a slow response never overwrites a later selection.
const latestRequest = new WeakMap();

async function loadFragment(target, url) {
  const request = fetch(url, { headers: { "HX-Request": "true", "HX-Target": target.id } });
  latestRequest.set(target, request);
  target.ariaBusy = "true";
  // Disable shortcuts while loading, so that a key press cannot label the trace that is being replaced.
  for (const control of target.querySelectorAll("[data-key]")) delete control.dataset.key;
  const response = await request.catch(() => null);
  const html = response?.ok && !response.redirected ? await response.text() : null;
  if (latestRequest.get(target) !== request) return;
  // On an error or an expired session, navigate to the URL, whose full page explains the cause.
  if (html === null) return location.assign(url);
  htmx.swap(target, html, { swapStyle: "innerHTML" });
  target.ariaBusy = null;
}

function showSpan(row) {
  const url = row.closest("[data-trace]").dataset.trace + row.getAttribute("href");
  setCurrentItem(row);
  history.replaceState(history.state, "", url);
  loadFragment(document.getElementById("span"), url).then(() => document.getElementById("span").scrollTo(0, 0));
}

function getSpanRows() {
  return [...document.querySelectorAll(".waterfall a:not([hidden])")];
}

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href*="?span="]');
  const waterfall = link && document.querySelector(`[data-trace="${link.pathname}"] .waterfall`);
  const row = waterfall?.querySelector(`a[href="${link.search}"]`);
  if (!row || !isUnmodifiedClick(event)) return;
  event.preventDefault();
  if (row !== link) document.querySelector(".spans").scrollIntoView({ block: "nearest" });
  showSpan(row);
});

document.addEventListener("click", (event) => {
  const step = event.target.closest("[data-span-step]")?.dataset.spanStep;
  const row = step && getAdjacentItem(getSpanRows(), Number(step));
  if (row) showSpan(row);
});

document.addEventListener("input", ({ target }) => {
  if (target.id !== "find-span") return;
  const query = target.value.trim().toLowerCase();
  for (const row of document.querySelectorAll(".waterfall a")) {
    row.hidden = !`${row.classList[0]} ${row.textContent}`.toLowerCase().includes(query);
  }
});

function scrollToSelectedSpan() {
  const row = document.querySelector(".waterfall [aria-current]");
  if (row) row.parentElement.scrollTop = row.offsetTop - row.parentElement.offsetTop - 140;
}
scrollToSelectedSpan();

// An open drawer sets the URL to the trace's own, so that it can be reloaded and shared.
const drawer = document.getElementById("drawer");

function getTraceRows() {
  return [...document.querySelectorAll(".trace-list tbody tr")];
}

async function showTrace(row) {
  setCurrentItem(row);
  drawer.hidden = false;
  drawer.querySelector("[data-full-page]").href = row.dataset.href;
  await loadFragment(document.getElementById("drawer-trace"), row.dataset.href);
  drawer.scrollTo(0, 0);
  drawer.focus();
  scrollToSelectedSpan();
}

function openTrace(row) {
  history[drawer.hidden ? "pushState" : "replaceState"]({ trace: row.id }, "", row.dataset.href);
  showTrace(row);
}

function hideDrawer() {
  drawer.hidden = true;
  latestRequest.delete(document.getElementById("drawer-trace"));
  document.getElementById("drawer-trace").replaceChildren();
  document.querySelector(".trace-list [aria-current] a")?.focus();
}

if (drawer) {
  document.querySelector(".trace-list").addEventListener("click", (event) => {
    const row = event.target.closest("tbody tr");
    if (!row || !isUnmodifiedClick(event) || !getSelection().isCollapsed) return;
    event.preventDefault();
    event.stopPropagation();
    openTrace(row);
  });
  document.addEventListener("click", (event) => {
    const step = event.target.closest("[data-trace-step]")?.dataset.traceStep;
    const row = step && getAdjacentItem(getTraceRows(), Number(step));
    if (row && drawer.hidden) {
      setCurrentItem(row);
      row.querySelector("a").focus();
    } else if (row) openTrace(row);
    if (event.target.closest("[data-close-drawer]") && !drawer.hidden) history.back();
  });
  addEventListener("popstate", ({ state }) => {
    const row = state?.trace && document.getElementById(state.trace);
    if (row) showTrace(row);
    else if (!drawer.hidden) hideDrawer();
  });
} else if (history.state?.trace) {
  // The page was reloaded with the drawer open and has no list, so going back must fetch it.
  addEventListener("popstate", () => location.reload());
}

// Selecting a period clears the `start` and `end` that a chart's link set.
document.querySelector(".trace-filters [name=period]")?.addEventListener("change", ({ target: { form } }) => {
  form.elements.start.value = form.elements.end.value = "";
});

// Omit empty fields from the URL.
document.querySelector(".trace-filters")?.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});
