
// Polling, searching and clicks.

const REFRESH_MS = 5000;
const MODE_WARNINGS = new Map([
  ["standby", "This replica is the standby. The leader has the queue and the reservations."],
  ["syncing", "slicepack is still reading the cluster, and admits no gang."],
  ["stale", "slicepack cannot reach the API server. This view is old, and no gang is admitted."],
  ["stopping", "This replica is stopping."],
]);

let cluster = {slices: [], gangs: [], pods: []};
let chosenState = null;

function render() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (...texts) => {
    const text = texts.flat().join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const names = (items) => items.map((item) => item.name);
  const gangs = cluster.gangs.filter((gang) => matches(
      fullName(gang), gang.set, gang.slices, names(gang.members), gang.members.map((pod) => pod.node)));
  const matchingGangs = new Set(gangs.map(fullName));
  const slices = cluster.slices.filter((slice) =>
      slice.gangs.some((gang) => matchingGangs.has(gang)) ||
      matches(slice.name, slice.pool, slice.accelerator, slice.topology, names(slice.hosts)));
  const shown = slices.filter((slice) => !chosenState || slice.state === chosenState);

  update(byId("summary"), summary(cluster.slices));
  update(byId("states"), stateButtons(slices, chosenState));
  update(byId("fleet"), fleet(shown, cluster.slices.length > 0));
  update(byId("queue"), queue(gangs, cluster.pods.filter((pod) => matches(fullName(pod))), words.length > 0));
}

function warn(text) {
  byId("banner").hidden = !text;
  byId("banner").textContent = text ?? "";
}

async function get(path) {
  const reply = await fetch(path, {cache: "no-store", signal: AbortSignal.timeout(30000)});
  if (!reply.ok) throw new Error(`${path} answered ${reply.status}`);
  return reply.json();
}

async function refresh() {
  try {
    const [slices, gangs] = await Promise.all([get("api/v1/slices"), get("api/v1/gangs")]);
    cluster = {...slices, ...gangs};
    cluster.slices.sort((a, b) => inOrder(a.name, b.name));
    render();
    warn(MODE_WARNINGS.get(cluster.mode));
    byId("updated").textContent = `Updated ${new Date().toLocaleTimeString()}`;
  } catch (error) {
    warn(`Cannot reach slicepack (${error.message}). This is the last state seen; trying again.`);
  }
}

// A tab that nobody looks at costs the scheduler nothing.
async function poll() {
  await refresh();
  const next = () => document.hidden ? document.addEventListener("visibilitychange", next, {once: true}) : poll();
  setTimeout(next, REFRESH_MS);
}

document.addEventListener("click", (event) => {
  const {slice, gang, state} = event.target.closest("button")?.dataset ?? {};
  if (slice !== undefined) showSlice(cluster.slices.find((each) => each.name === slice));
  if (gang !== undefined) showGang(cluster.gangs.find((each) => fullName(each) === gang));
  if (state !== undefined) {
    chosenState = state === chosenState ? null : state;
    render();
    byId("states").children[SLICE_STATES.indexOf(state)].focus();
  }
});

let typing;
byId("search").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(render, 120);
});

poll();
