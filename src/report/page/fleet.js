
// The fleet: chip totals, and a tile for each slice with a cell for each host.

const CHIP_STATES = ["used", "reserved", "free", "stranded"];
const SLICE_STATES = ["used", "reserved", "free", "broken"];
const STRANDED_HELP = "Idle, but in a slice that is broken, or that others own or partly use";

function summary(slices) {
  const chips = Object.fromEntries(CHIP_STATES.map((state) => [state, 0]));
  let hosts = 0;
  for (const slice of slices) {
    hosts += slice.hosts.length;
    for (const host of slice.hosts) chips[host.state] += slice.chipsPerHost;
  }
  const total = CHIP_STATES.reduce((sum, state) => sum + chips[state], 0);
  const figure = (state) => el(
      "div", {className: "figure", id: `chips-${state}`, title: state === "stranded" ? STRANDED_HELP : ""},
      el("b", {}, number(chips[state])), el("span", {}, el("i", {className: `host ${state}`}), state));
  const share = (state) => {
    const segment = el("i", {className: `host ${state}`});
    segment.style.flexGrow = chips[state];
    return chips[state] > 0 && segment;
  };
  return [
    el("div", {className: "figure"}, el("b", {}, number(total)),
       el("span", {}, `chips on ${countOf(hosts, "host")}`)),
    ...CHIP_STATES.map(figure),
    el("div", {className: "bar"}, CHIP_STATES.map(share)),
  ];
}

function hostCell(host, tag = "i") {
  const title = [host.name, host.state, host.gang, host.fault].filter(Boolean).join("\n");
  const className = `host ${host.state}${host.fault ? " fault" : ""}`;
  return tinted(el(tag, {className, title}), host.gang);
}

function caption(slice) {
  if (slice.usableHosts < slice.expectedHosts) {
    return `${slice.usableHosts} of ${countOf(slice.expectedHosts, "host")}`;
  }
  return slice.gangs.length > 1 ? countOf(slice.gangs.length, "gang") : slice.gangs[0];
}

function sliceTile(slice) {
  // A mistyped topology label can promise millions of hosts.
  const absent = Math.min(Math.max(slice.expectedHosts - slice.hosts.length, 0), 2304);
  const cells = slice.hosts.map((host) => hostCell(host));
  for (let i = 0; i < absent; i++) cells.push(el("i", {className: "host absent", title: "missing"}));
  const size = cells.length > 256 ? "huge" : cells.length > 32 ? "large" : cells.length > 8 ? "medium" : "small";
  const tile = el(
      "button", {className: `slice ${slice.state} ${size}`},
      el("span", {className: "name", title: slice.name}, slice.name),
      el("span", {className: "hosts"}, cells),
      el("span", {className: "caption"}, badge(slice.state), caption(slice)));
  tile.dataset.slice = slice.name;
  return tile;
}

// Each host of a single-host pool is a slice of its own; a tile each would bury the rest.
function poolTile([pool, slices]) {
  const cells = slices.map((slice) => {
    const cell = hostCell(slice.hosts[0], "button");
    cell.dataset.slice = slice.name;
    return cell;
  });
  return el("div", {className: `slice ${cells.length > 64 ? "huge" : cells.length > 32 ? "large" : "medium"}`},
            el("span", {className: "name"}, pool), el("span", {className: "hosts"}, cells),
            el("span", {className: "caption"}, countOf(slices.length, "single-host slice")));
}

function shapeSection([shape, slices]) {
  const alone = (slice) => slice.expectedHosts === 1 && slice.hosts.length === 1;
  const free = slices.filter((slice) => slice.state === "free").length;
  const pools = groupBy(slices.filter(alone), (slice) => slice.pool ?? "no pool");
  return part(
      el("h3", {}, shape, el("small", {}, `${countOf(slices.length, "slice")}, ${number(free)} free`)),
      part(slices.filter((slice) => !alone(slice)).map(sliceTile), pools.map(poolTile)));
}

function fleet(slices, filtered) {
  if (!slices.length) {
    return [el("p", {className: "empty"}, filtered ? "No slice matches." : "The cluster has no TPU nodes.")];
  }
  const shape = (slice) => `${slice.accelerator} ${slice.topology}`;
  return groupBy(slices, shape).map(shapeSection);
}

function stateButtons(slices, chosen) {
  return SLICE_STATES.map((state) => {
    const count = slices.filter((slice) => slice.state === state).length;
    const button = el("button", {className: `badge ${state}`}, `${number(count)} ${state}`);
    button.dataset.state = state;
    button.setAttribute("aria-pressed", state === chosen);
    return button;
  });
}

function showSlice(slice) {
  showDetail(
      slice.name,
      [[badge(slice.state), `${slice.accelerator} ${slice.topology}`, slice.pool && `, pool ${slice.pool}`],
       `${slice.usableHosts} of ${countOf(slice.expectedHosts, "host")} usable, with ` +
           `${countOf(slice.chipsPerHost, "chip")} each`],
      ["Host", "State", "Gang", "Fault"],
      slice.hosts.map((host) => [host.name, [hostCell(host), host.state], host.gang, host.fault]));
}
