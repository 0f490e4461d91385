// Runs before the first paint. Applies the selected theme, and stores the browser's time zone in a cookie for the server.
{
  const root = document.documentElement;
  if (localStorage.theme) root.dataset.theme = localStorage.theme;

  const cookie = `tz=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}`;
  const isCookieStored = () => document.cookie.split("; ").includes(cookie);
  if (!isCookieStored()) {
    document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
    const renderedCookie = `tz=${encodeURIComponent(root.dataset.timeZone)}`;
    if (isCookieStored() && renderedCookie !== cookie && location.pathname.startsWith("/p/")) location.reload();
  }
}
