
// The fleet: chip totals, and a tile for each slice with a cell for each host.

const CHIP_STATES = ["used", "reserved", "held", "free", "stranded"];
const SLICE_STATES = ["used", "reserved", "free", "broken"];
const CHIP_HELP = {
  reserved: "Given to pods that are not bound yet, or kept for a restart",
  held: "Idle, and kept for a workload that still waits for more",
  stranded: "Idle, but in a slice that is broken, or that others own or partly use",
};

const isLent = (host) => Boolean(host.gang && host.heldFor) && host.gang !== host.heldFor;
const isSuspect = (host) => Boolean(host.suspicion);
const goesDown = (item) => item.downAt && `goes down ${item.downAt}`;
const troublesOf = (host) =>
    [host.fault, isSuspect(host) && `suspect, after ${host.suspicion}`, goesDown(host)].filter(Boolean);
const shapeOf = (slice) => `${slice.accelerator} ${slice.topology}`;
const chipStateOf = (host) => host.held ? "held" : host.state;
const holderOf = (host) => host.heldFor ?? (host.held ? host.gang : null);
const holdersOf = (slice) => distinct(slice.hosts.map(holderOf));
const usersOf = (slice) => distinct(slice.hosts.map((host) => !host.held && host.gang));
const borrowersOf = (slice) => distinct(slice.hosts.map(({user}) => user?.standing === "borrowed" && user.team));

// A slice's state, and what else is true of the slice. Each tag has a badge, and works in the
// search and the filter.
const tagsOf = (slice) => [
  slice.state,
  slice.cordoned && "cordoned",
  slice.hosts.some(isLent) && "lent",
  borrowersOf(slice).length > 0 && "borrowed",
  slice.hosts.some(isSuspect) && "suspect",
  slice.downAt && "maintenance",
  slice.bookings.length > 0 && "booked",
].filter(Boolean);
const tagged = (slices, tag) => slices.filter((slice) => tagsOf(slice).includes(tag));
const sliceBadges = (slice) => tagsOf(slice).map((tag) => badge(tag));

function brokenCount(slices) {
  const broken = tagged(slices, "broken");
  const cordoned = tagged(broken, "cordoned").length;
  const text = `${countOf(broken.length, "broken slice")}${cordoned ? `, ${number(cordoned)} of them cordoned` : ""}`;
  return badge(broken.length > cordoned ? "broken" : "plain", text);
}

function summary(slices) {
  const chips = Object.fromEntries(CHIP_STATES.map((state) => [state, 0]));
  let hosts = 0;
  for (const slice of slices) {
    hosts += slice.hosts.length;
    for (const host of slice.hosts) chips[chipStateOf(host)] += slice.chipsPerHost;
  }
  const total = CHIP_STATES.reduce((sum, state) => sum + chips[state], 0);
  const figure = (state) => el(
      "div", {className: "figure", id: `chips-${state}`, title: CHIP_HELP[state] ?? ""},
      el("b", {}, number(chips[state])), el("span", {}, el("i", {className: `host ${state}`}), state));
  const share = (state) => {
    const segment = el("i", {className: `host ${state}`});
    segment.style.flexGrow = chips[state];
    return chips[state] > 0 && segment;
  };
  return [
    el("div", {className: "figure"}, el("b", {}, number(total)),
       el("span", {}, `chips on ${countOf(hosts, "host")}`)),
    ...CHIP_STATES.filter((state) => state !== "held" || chips.held > 0).map(figure),
    brokenCount(slices),
    el("div", {className: "bar"}, CHIP_STATES.map(share)),
  ];
}

function hostCell(host, tag = "i") {
  const title = [host.name, chipStateOf(host), host.gang ?? host.pod, host.heldFor && `held for ${host.heldFor}`,
                 ...troublesOf(host)];
  const className = ["host", chipStateOf(host), host.fault && "fault", isLent(host) && "lent", isSuspect(host) && "suspect"]
      .filter(Boolean).join(" ");
  return tinted(el(tag, {className, title: title.filter(Boolean).join("\n")}), host.gang ?? host.heldFor);
}

function caption(slice) {
  if (slice.usableHosts < slice.expectedHosts && !slice.cordoned) {
    return `${slice.usableHosts} of ${countOf(slice.expectedHosts, "host")}`;
  }
  const users = usersOf(slice);
  return users.length > 1 ? countOf(users.length, "gang") : users[0];
}

// The lines under the caption.
function remarksOn(slice) {
  const listing = (words, names) => names.length > 0 && `${words} ${names.join(", ")}`;
  return [
    goesDown(slice), listing("borrowed by team", borrowersOf(slice)), listing("booked by", slice.bookings),
    listing("held for", holdersOf(slice)),
  ].filter(Boolean);
}

const sliceTexts = (slice) => [
  slice.name, slice.pool, shapeOf(slice), tagsOf(slice), caption(slice), remarksOn(slice),
  slice.hosts.flatMap((host) => [host.name, chipStateOf(host), host.pod, ...troublesOf(host)]),
];

function sliceTile(slice) {
  // A mistyped topology label can promise millions of hosts.
  const absent = Math.min(Math.max(slice.expectedHosts - slice.hosts.length, 0), 2304);
  const cells = slice.hosts.map((host) => hostCell(host));
  for (let i = 0; i < absent; i++) cells.push(el("i", {className: "host absent", title: "missing"}));
  const size = cells.length > 256 ? "huge" : cells.length > 32 ? "large" : cells.length > 8 ? "medium" : "small";
  const tile = el(
      "button", {className: `slice ${tagsOf(slice).join(" ")} ${size}`},
      el("span", {className: "name"}, slice.name),
      el("span", {className: "hosts"}, cells),
      el("span", {className: "caption"}, sliceBadges(slice), caption(slice)),
      remarksOn(slice).map((text) => el("span", {className: "caption"}, text)));
  tile.dataset.slice = slice.name;
  return tile;
}

// Each host of a single-host pool is a slice of its own; a tile each would bury the rest.
function poolTile([pool, slices]) {
  const cells = slices.map((slice) => {
    const cell = hostCell(slice.hosts[0], "button");
    cell.dataset.slice = slice.name;
    cell.classList.toggle("cordoned", slice.cordoned);
    return cell;
  });
  return el("div", {className: `slice ${cells.length > 64 ? "huge" : cells.length > 32 ? "large" : "medium"}`},
            el("span", {className: "name"}, pool), el("span", {className: "hosts"}, cells),
            el("span", {className: "caption"}, countOf(slices.length, "single-host slice")));
}

function shapeSection([shape, slices]) {
  const alone = (slice) => slice.expectedHosts === 1 && slice.hosts.length === 1;
  const free = slices.filter((slice) => slice.state === "free").length;
  const pools = sortedGroups(slices.filter(alone), (slice) => slice.pool ?? "no pool");
  return part(
      el("h3", {}, shape, el("small", {}, `${countOf(slices.length, "slice")}, ${number(free)} free`)),
      part(slices.filter((slice) => !alone(slice)).map(sliceTile), pools.map(poolTile)));
}

// `slices` are those that match the search.
function fleet(slices, chosen, whenEmpty) {
  const shown = chosen ? tagged(slices, chosen) : slices;
  const hidden = slices.length - shown.length;
  return [
    hidden > 0 && note(`The filter “${chosen}” hides ${countOf(hidden, "slice")}. `,
                       link("Clear it", {state: null})),
    !slices.length && note(whenEmpty),
    ...sortedGroups(shown, shapeOf).map(shapeSection),
  ].filter(Boolean);
}

const bookingUse = (booking) => `${booking.used} of ${countOf(booking.slices, "slice")} in use`;
const bookingTime = (booking) => booking.start ? `${booking.start} to ${booking.end}` : "always";
const bookingTexts = (booking) => [
  booking.name, `team ${booking.team}`, bookingUse(booking), shapeOf(booking), bookingTime(booking),
  booking.risk && `at risk ${booking.risk}`,
];

function bookingTable(bookings) {
  if (!bookings.length) return [];
  const row = (booking) => [
    [booking.name, el("div", {}, `team ${booking.team}`)],
    [bookingUse(booking), el("div", {}, shapeOf(booking)),
      booking.risk && el("div", {}, badge("broken", "at risk"), booking.risk)],
    bookingTime(booking),
  ];
  return [el("h2", {}, "Bookings"), table(["Booking", "Slices", "When"], bookings.map(row))];
}

function stateButtons(slices, chosen) {
  const rare = ["cordoned", "lent", "borrowed", "suspect", "maintenance", "booked"]
      .filter((tag) => tag === chosen || tagged(slices, tag).length);
  return [...SLICE_STATES, ...rare].map((state) => {
    const button = el("button", {className: `badge ${state}`}, `${number(tagged(slices, state).length)} ${state}`);
    button.dataset.state = state;
    button.setAttribute("aria-pressed", state === chosen);
    return button;
  });
}

function sliceDetail(slice) {
  const row = (host) => [
    host.name, [hostCell(host), isLent(host) ? "lent" : chipStateOf(host)],
    [host.pod ? `pod ${host.pod}` : gangLink(host.gang, host.user),
      host.user?.standing && el("div", {}, `${host.user.standing}, team ${host.user.team}`),
      host.heldFor && el("div", {}, "held for ", gangLink(host.heldFor, host.holder)),
      host.bookings.length > 0 && el("div", {}, `booked by ${host.bookings.join(", ")}`)],
    troublesOf(host).join("; "),
  ];
  const absent = slice.expectedHosts - slice.hosts.length;
  return [
    ...paragraphs(
        [...sliceBadges(slice), shapeOf(slice), slice.pool && `, pool ${slice.pool}`],
        `${slice.usableHosts} of ${countOf(slice.expectedHosts, "host")} usable, with ` +
            `${countOf(slice.chipsPerHost, "chip")} each`),
    table(["Host", "State", "Gang", "Fault"], [
      ...slice.hosts.map(row),
      absent > 0 && [countOf(absent, "host"), [el("i", {className: "host absent"}), "missing"],
                     "", "not in the cluster"],
    ]),
  ];
}
