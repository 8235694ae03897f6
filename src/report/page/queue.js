
// The queue: gangs and single pods, each with the reason that it waits.

const LIST_LIMIT = 100;

const isQueued = (gang) => !["running", "degraded"].includes(gang.state);
const ORDINALS = new Intl.PluralRules("en", {type: "ordinal"});
const ordinal = (place) => place + ({one: "st", two: "nd", few: "rd"}[ORDINALS.select(place)] ?? "th");

// An upper bound, so it is rounded up.
function startEstimate(gang) {
  if (!gang.startsBy) return gang.state === "waiting" && "start unknown";
  const left = -minutesSince(gang.startsBy);
  return left > 0 ? `starts within ${duration(left, Math.ceil)}` : "due to start";
}

function gangTags(gang) {
  const tags = Object.entries({
    place: gang.placeInLine && `${ordinal(gang.placeInLine)} in line`,
    estimate: startEstimate(gang),
    team: gang.team && `team ${gang.team}`,
    standing: gang.standing,
  });
  return tags.filter(([, text]) => text).map(([kind, text]) => badge(`plain ${kind}`, text));
}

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
  return card;
}

function podCard(pod) {
  return el("div", {className: "card"},
            el("span", {className: "title"}, el("span", {className: "name"}, fullName(pod))),
            el("span", {className: "reason"}, pod.reason ?? "waits for kube-scheduler"));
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
  const held = slices.filter((slice) => holdersOf(slice).includes(fullName(gang)));
  const absent = gang.size - gang.present;
  return [
    ...paragraphs(
        [badge(gang.state), ...gangTags(gang)], gang.reason, gangFacts(gang),
        held.length > 0 &&
            ["Holds room in", ...held.flatMap(({name}, i) => [i ? ", " : " ", link(name, {slice: name})])]),
    table(["Pod", "Bound", "Node", "Slice"], [
      ...gang.members.toSorted(byName).map(row),
      absent > 0 && [`${countOf(absent, "pod")} missing`, "no", "", ""],
    ]),
  ];
}
