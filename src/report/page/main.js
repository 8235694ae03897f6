
// Polling, searching and clicks.

const REFRESH_MS = 5000;
const MODE_WARNINGS = new Map([
  ["standby", "This replica is the standby. The leader has the queue and the reservations."],
  ["syncing", "slicepack is still reading the cluster, and admits no gang."],
  ["stale", "slicepack cannot reach the API server. This view is old, and no gang is admitted."],
  ["stopping", "This replica is stopping."],
]);

const dialog = byId("detail");
let cluster = null;  // Until a first reply.
let warning;
let focused;  // The element outside the dialog that gets the focus back when the dialog closes.

// The items whose displayed text has every word of the search, and the slices of the matching
// gangs.
function matching(search) {
  const {gangs, slices, pods, teams, bookings} = cluster;
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return new Set([gangs, slices, pods, teams, bookings].flat());
  const matches = (...texts) => {
    const text = texts.flat(2).filter(Boolean).join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const shapes = new Map(slices.map((slice) => [slice.name, shapeOf(slice)]));
  const found = gangs.filter((gang) => matches(gangTexts(gang), gang.slices.map((slice) => shapes.get(slice))));
  const names = new Set(found.flatMap(namesOf));
  return new Set([
    ...found,
    ...slices.filter((slice) =>
        [...slice.gangs, ...holdersOf(slice)].some((name) => names.has(name)) || matches(sliceTexts(slice))),
    ...pods.filter((pod) => matches(fullName(pod), "waiting", podReason(pod))),
    ...teams.filter((total) => matches("team", teamTexts(total))),
    ...bookings.filter((booking) => matches(bookingTexts(booking))),
  ]);
}

function renderLists({q = "", state}) {
  const found = matching(q);
  const slices = cluster.slices.filter((slice) => found.has(slice));
  update(byId("summary"), summary(cluster.slices));
  update(byId("states"), stateButtons(slices, state));
  const whenEmpty = cluster.slices.length ? "No slice matches." : "The cluster has no TPU nodes.";
  update(byId("fleet"), fleet(slices, state, whenEmpty));
  update(byId("bookings"), bookingTable(cluster.bookings.filter((booking) => found.has(booking))));
  update(byId("teams"), teamTable(cluster.teams, found));
  update(byId("queue"), queue(cluster, found));
}

function renderDialog({gang, id, slice}) {
  const {gangs, slices} = cluster;
  const subject = gang ? gangs.find((each) => fullName(each) === gang && (!id || each.id === id))
                       : slices.find((each) => each.name === slice);
  const gone = gang ? "This gang has ended or been deleted, or never existed." : "This slice is not in the cluster.";
  update(dialog, [
    el("div", {className: "heading"}, el("h2", {}, gang || slice),
       el("button", {onclick: () => dialog.close()}, "Close")),
    // The dialog covers the banner.
    el("p", {className: "warning", hidden: !warning}, warning),
    ...(!subject ? [note(gone)] : gang ? gangDetail(subject, slices) : sliceDetail(subject)),
  ]);
  if (!dialog.open) dialog.showModal();
  if (!dialog.contains(document.activeElement)) dialog.querySelector("button").focus({preventScroll: true});
}

function render() {
  byId("banner").hidden = !warning;
  update(byId("banner"), [new Text(warning ?? "")]);
  if (!cluster) return;
  if (!dialog.hasChildNodes()) focused = document.activeElement;
  const now = view();
  renderLists(now);
  if (now.gang || now.slice) return renderDialog(now);
  dialog.close();
  dialog.replaceChildren();
  if (document.activeElement !== focused) refocus(focused);
}

function go(changes) {
  history.pushState(null, "", address(changes));
  render();
}

async function get(path) {
  const reply = await fetch(path, {cache: "no-store", signal: AbortSignal.timeout(30000)});
  if (!reply.ok) throw new Error(`${path} answered ${reply.status}`);
  return reply.json();
}

async function refresh() {
  try {
    const [slices, gangs] = await Promise.all([get("api/v1/slices"), get("api/v1/gangs")]);
    slices.slices.sort(byName).forEach((slice) => slice.hosts.sort(byName));
    // A replica that has just started knows nothing yet, so its empty reply is not shown as an
    // empty cluster.
    if (slices.slices.length || gangs.gangs.length || !["syncing", "stale"].includes(gangs.mode)) {
      cluster = {...slices, ...gangs};
      linkUp(cluster);
      byId("updated").textContent = `Updated ${new Date().toLocaleTimeString()}`;
    }
    warning = MODE_WARNINGS.get(gangs.mode);
  } catch (error) {
    const sequel = cluster ? "This is the last state seen; trying again." : "Trying again.";
    warning = `Cannot reach slicepack (${error.message}). ${sequel}`;
  }
  render();
}

// A tab that nobody looks at costs the scheduler nothing.
async function poll() {
  await refresh();
  const next = () => document.hidden ? document.addEventListener("visibilitychange", next, {once: true}) : poll();
  setTimeout(next, REFRESH_MS);
}

document.addEventListener("click", (event) => {
  const {slice, gang, id, state, goto} = event.target.closest("button")?.dataset ?? {};
  if (slice || gang) go({slice, gang, id});
  if (state) go({state: state === view().state ? null : state});
  if (goto) {
    byId(goto).focus({preventScroll: true});
    byId(goto).scrollIntoView();
  }
  // The browser would scroll to the top for an empty address.
  const anchor = event.target.closest("a");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", anchor.href);
  followAddress();
  if (!dialog.open && !anchor.isConnected) byId("slices").focus({preventScroll: true});
});

dialog.addEventListener("close", () => {
  const {slice, gang} = view();
  if (!dialog.open && (slice || gang)) go(NO_DIALOG);
});

// Typing makes no entries in the history.
let typing;
byId("search").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    history.replaceState(null, "", address({q: byId("search").value}));
    render();
  }, 120);
});

function followAddress() {
  byId("search").value = view().q ?? "";
  dialog.scrollTop = 0;
  render();
}

addEventListener("hashchange", followAddress);
followAddress();
poll();
