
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
let focused;  // On the page itself, so that the dialog can hand the focus back.

// The gangs, pods and slices that have every word of the search, and those gangs' slices.
function matching(search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (...texts) => {
    const text = texts.flat().join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const names = (items) => items.map((item) => item.name);
  const shapes = new Map(cluster.slices.map((slice) => [slice.name, shapeOf(slice)]));
  const gangs = cluster.gangs.filter((gang) => matches(
      fullName(gang), gang.state.replace("_", " "), isQueued(gang) ? "waiting" : "", gang.reason, gang.set,
      gang.team, gang.standing, gang.booking, gang.accelerator, gang.topology, gang.slices,
      gang.slices.map((slice) => shapes.get(slice)), names(gang.members), gang.members.map((pod) => pod.node)));
  const gangNames = new Set(gangs.map(fullName));
  const slices = cluster.slices.filter((slice) =>
      [...slice.gangs, ...holdersOf(slice)].some((gang) => gangNames.has(gang)) ||
      matches(slice.name, slice.pool, shapeOf(slice), tagsOf(slice), slice.bookings, names(slice.hosts)));
  return new Set([...gangs, ...slices, ...cluster.pods.filter((pod) => matches(fullName(pod), "waiting", pod.reason))]);
}

function renderLists({q = "", state}) {
  const found = matching(q);
  const slices = cluster.slices.filter((slice) => found.has(slice));
  update(byId("summary"), summary(cluster.slices));
  update(byId("states"), stateButtons(slices, state));
  const whenEmpty = cluster.slices.length ? "No slice matches." : "The cluster has no TPU nodes.";
  update(byId("fleet"), fleet(slices, state, whenEmpty));
  update(byId("bookings"), bookingTable(cluster.bookings));
  update(byId("queue"), queue(cluster, found));
}

function renderDialog({gang, slice}) {
  const {gangs, slices} = cluster;
  const subject = gang ? gangs.find((each) => fullName(each) === gang) : slices.find((each) => each.name === slice);
  const gone = gang ? "This gang has ended or been deleted, or never existed." : "This slice is not in the cluster.";
  update(dialog, [
    el("div", {className: "heading"}, el("h2", {}, gang || slice),
       el("button", {onclick: () => dialog.close()}, "Close")),
    // The dialog covers the banner.
    el("p", {className: "warning", hidden: !warning}, warning),
    ...(!subject ? [note(gone)] : gang ? gangDetail(subject, slices) : sliceDetail(subject, gangs)),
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
    // A replica that has just started knows nothing, which does not make the cluster empty.
    if (slices.slices.length || gangs.gangs.length || !["syncing", "stale"].includes(gangs.mode)) {
      cluster = {...slices, ...gangs};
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
  const {slice, gang, state} = event.target.closest("button")?.dataset ?? {};
  if (slice || gang) go({slice, gang});
  if (state) go({state: state === view().state ? null : state});
});

dialog.addEventListener("close", () => {
  const {slice, gang} = view();
  if (!dialog.open && (slice || gang)) go({slice: null, gang: null});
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
