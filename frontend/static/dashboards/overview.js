// The overview polls while traces are being judged, unless the tab is hidden or the user is interacting with it.
{
  const isInUse = () => document.querySelector("#overview :is(:focus-visible, :popover-open, details[open], .chart:hover)") || !getSelection().isCollapsed;

  document.addEventListener("htmx:beforeRequest", (event) => {
    if (event.target.id === "overview" && (document.hidden || isInUse())) event.preventDefault();
  });
  document.addEventListener("htmx:beforeSwap", ({ target, detail }) => {
    // After the session expires, the response is the sign-in page, which has no overview to swap in.
    if (target.id === "overview" && new URL(detail.xhr.responseURL).pathname !== location.pathname) location.reload();
  });
}
