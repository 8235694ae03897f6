
// The queue: gangs and single pods, each with the reason that it waits.

const LIST_LIMIT = 100;

const isQueued = (gang) => !["running", "degraded"].includes(gang.state);
const ORDINALS = new Intl.PluralRules("en", {type: "ordinal"});
const ordinal = (place) => place + ({one: "st", two: "nd", few: "rd"}[ORDINALS.select(place)] ?? "th");

// The estimate is the latest start, so it is rounded up.
function startEstimate(gang) {
  if (!gang.startsBy) return gang.state === "waiting" && "start unknown";
  const left = -minutesSince(gang.startsBy);
  return left > 0 ? `starts within ${duration(left, Math.ceil)}` : "due to start";
}

// A gang's part of the address. The name alone follows a gang through its restarts.
const addressOf = (gang) => ({gang: fullName(gang), id: gang.hasNamesake ? gang.id : null});
// Room may also be held for a workload that has no pods, and so no dialog.
const gangLink = (name, gang) => gang ? link(name, addressOf(gang)) : name;

const gangTagTexts = (gang) => Object.entries({
  place: gang.placeInLine && `${ordinal(gang.placeInLine)} in line`,
  estimate: startEstimate(gang),
  team: gang.team && `team ${gang.team}`,
  standing: gang.standing,
  guest: gang.lenders.size > 0 && "guest",
}).filter(([, text]) => text);
const gangTags = (gang) => gangTagTexts(gang).map(([kind, text]) => badge(`plain ${kind}`, text));

function gangFacts(gang) {
  return [
    `${gang.bound} of ${countOf(gang.size, "pod")} bound`,
    gang.chips > 0 && countOf(gang.chips, "chip"),
    gang.slices.length > 0 && `on ${gang.slices.slice(0, 3).join(", ")}${gang.slices.length > 3 ? ", …" : ""}`,
    gang.set && `set ${gang.set}`,
    gang.priority !== 0 && `priority ${gang.priority}`,
    gang.started ? `started ${age(gang.started)} ago` : `${age(gang.created)} old`,
  ].filter(Boolean).join(" · ");
}

const gangTexts = (gang) => [
  fullName(gang), gang.state.replace("_", " "), isQueued(gang) && "waiting", gang.reason, gangFacts(gang),
  gangTagTexts(gang).map(([, text]) => text), gang.booking, gang.accelerator, gang.topology, gang.slices,
  gang.members.flatMap((pod) => [pod.name, pod.node]),
];
const podReason = (pod) => pod.reason ?? "waits for kube-scheduler";

function gangCard(gang) {
  const card = el(
      "button", {className: "card"},
      el("span", {className: "title"},
         gang.slices.length > 0 && tinted(el("i", {className: "host used"}), fullName(gang)),
         el("span", {className: "name"}, fullName(gang)), badge(gang.state)),
      el("span", {className: "tags"}, gangTags(gang)),
      gang.reason && el("span", {className: "reason"}, gang.reason),
      el("small", {}, gangFacts(gang)));
  card.dataset.gang = fullName(gang);
  if (gang.hasNamesake) card.dataset.id = gang.id;
  return card;
}

function podCard(pod) {
  return el("div", {className: "card"},
            el("span", {className: "title"}, el("span", {className: "name"}, fullName(pod))),
            el("span", {className: "reason"}, podReason(pod)));
}

// `found` has the gangs and pods that match the search.
function cardList(title, all, found, card, whenNone) {
  if (!all.length && !whenNone) return part();
  const items = all.filter((item) => found.has(item));
  const rest = items.length - LIST_LIMIT;
  return part(
      el("h2", {}, title,
         el("small", {}, number(items.length), items.length < all.length && ` of ${number(all.length)}`)),
      items.slice(0, LIST_LIMIT).map(card),
      !items.length && note(all.length ? "None matches the search." : whenNone),
      rest > 0 && note(`and ${number(rest)} more: search to find one`));
}

function queue({gangs, pods}, found) {
  const inState = (state) => gangs.filter((gang) => gang.state === state);
  const place = (gang) => gang.state === "reserved" ? 0 : gang.placeInLine ?? Number.MAX_SAFE_INTEGER;
  const waiting = gangs.filter(isQueued).sort((a, b) => place(a) - place(b));
  return [
    cardList("Queue", waiting, found, gangCard, "No gang is waiting."),
    cardList("Degraded", inState("degraded"), found, gangCard),
    cardList("Pending single pods", pods, found, podCard),
    cardList("Running", inState("running"), found, gangCard),
  ];
}

function gangDetail(gang, slices) {
  // By host, as a pod's own `slice` may be a sub-slice, which has no dialog.
  const homes = new Map(slices.flatMap((slice) => slice.hosts.map((host) => [host.name, slice.name])));
  const row = (pod) => [
    pod.name, pod.bound ? "yes" : "no", pod.node,
    homes.has(pod.node) ? link(pod.slice ?? homes.get(pod.node), {slice: homes.get(pod.node)}) : pod.slice,
  ];
  const held = slices.filter((slice) => slice.hosts.some((host) => speaksFor(holderOf(host), gang)));
  const listing = (words, links) => links.length > 0 && [words, ...links.flatMap((each, i) => [i ? ", " : " ", each])];
  const gangLinks = (gangs) => [...gangs].map((other) => gangLink(fullName(other), other));
  const absent = gang.size - gang.present;
  return [
    ...paragraphs(
        [badge(gang.state), ...gangTags(gang)], gang.reason, gangFacts(gang),
        listing("Holds room in", held.map(({name}) => link(name, {slice: name}))),
        listing("Lends that room to", gangLinks(gang.guests)),
        listing("Is a guest in room that is held for", gangLinks(gang.lenders))),
    table(["Pod", "Bound", "Node", "Slice"], [
      ...gang.members.toSorted(byName).map(row),
      absent > 0 && [`${countOf(absent, "pod")} missing`, "no", "", ""],
    ]),
  ];
}
