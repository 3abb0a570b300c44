// The pages work without this script. It shows times in the reader's zone, copies text,
// and keeps work that is under way up to date.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// The names are those of TimeStyle in format.go.
const time = { hour: "numeric", minute: "2-digit" };
const date = { month: "short", day: "numeric" };
const format = (options) => new Intl.DateTimeFormat(undefined, options);
const formats = {
  second: format({ ...date, ...time, second: "2-digit" }),
  minute: format({ ...date, ...time }),
  time: format(time),
  weekday: format({ weekday: "short", ...time }),
};
const inFull = format({ dateStyle: "full", TimeStyle: "long" });

function showLocalTimes(root) {
  for (const element of all("time", root)) {
    const instant = new Date(element.dateTime);
    element.textContent = formats[element.dataset.style].format(instant);
    element.title = inFull.format(instant);
  }
}

// A datetime-local input has no zone, so it is filled in as local time and sent as UTC.
function useLocalTime(input) {
  const exact = input.dataset.instant;
  if (exact) {
    const instant = new Date(exact);
    input.defaultValue = new Date(instant - instant.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  }
  input.form.addEventListener("formdata", ({ formData }) => {
    if (!input.value) return;
    // Left alone, it keeps the seconds that the input does not show.
    formData.set(input.name, input.value === input.defaultValue ? exact : new Date(input.value).toJSON() ?? input.value);
  });
}

function offerCopy(button) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const text = document.getElementById(button.dataset.copy).textContent;
    button.textContent = await navigator.clipboard.writeText(text).then(() => "Copied", () => "Not copied");
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

// A second click must not rotate a secret or send a test twice.
function submitOnce(event) {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
  // The reader may stop the request, or come back to this page.
  const release = () => (form.ariaBusy = null);
  addEventListener("pagehide", release, { once: true });
  window.navigation?.addEventListener("navigateerror", release, { once: true });
  // Not every browser tells of a stop. A form that says that it is waiting may take a minute.
  setTimeout(release, form.querySelector(".waiting") ? 60_000 : 5000);
}

// What the server last sent for each live part, before this script or the reader changed it.
const served = new Map(all("[data-live]").map((part) => [part.id, part.innerHTML]));

// refresh swaps in the live parts that have changed, and keeps the reader's place in them.
async function refresh(url) {
  const response = await fetch(url);
  if (response.status === 401 || response.status === 404) location.assign(url); // That page says why.
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of all("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.innerHTML === served.get(part.id)) continue;
    served.set(part.id, fresh.innerHTML);
    showLocalTimes(fresh);
    for (const details of all("details[id]", fresh)) {
      details.open = document.getElementById(details.id)?.open ?? details.open;
    }
    const focused = part.contains(document.activeElement) ? document.activeElement.id : "";
    part.replaceWith(fresh);
    document.getElementById(focused)?.focus({ preventScroll: true });
  }
}

async function watch() {
  for (let pause = 300, marker; (marker = document.querySelector("[data-watch]")); pause = Math.min(pause * 1.3, 5000)) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    // If the network is down, the next round tries again.
    if (!document.hidden) await refresh(marker.dataset.watch).catch(() => {});
  }
}

// A confirmation is shown once, and not again on a reload or from a bookmark.
const address = new URL(location);
// Replacing the entry also makes a reload fetch the page, where it would have sent a test again.
if (address.searchParams.has("done") || document.querySelector("[data-sent-once]")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}

showLocalTimes(document);
for (const zone of all("[data-zone]")) zone.textContent = inFull.resolvedOptions().timeZone.replaceAll("_", " ");
all("input[type=datetime-local]").forEach(useLocalTime);
if (navigator.clipboard) all("[data-copy]").forEach(offerCopy);
document.addEventListener("submit", submitOnce);
watch();
