
// The queue: gangs and single pods, each with the reason that it waits.

const LIST_LIMIT = 100;

function gangCard(gang) {
  const facts = [
    `${gang.bound} of ${countOf(gang.size, "pod")} bound`,
    gang.slices.length > 0 && `on ${gang.slices.slice(0, 3).join(", ")}${gang.slices.length > 3 ? ", …" : ""}`,
    gang.set && `set ${gang.set}`,
    gang.priority !== 0 && `priority ${gang.priority}`,
    `${age(gang.created)} old`,
  ];
  const card = el(
      "button", {className: "card"},
      el("span", {className: "title"},
         gang.slices.length > 0 && tinted(el("i", {className: "host used"}), fullName(gang)),
         el("span", {className: "name"}, fullName(gang)), badge(gang.state)),
      gang.reason && el("span", {className: "reason"}, gang.reason),
      el("small", {}, facts.filter(Boolean).join(" · ")));
  card.dataset.gang = fullName(gang);
  return card;
}

function podCard(pod) {
  return el("div", {className: "card"},
            el("span", {className: "title"}, el("span", {className: "name"}, fullName(pod))),
            el("span", {className: "reason"}, pod.reason ?? "waits for kube-scheduler"));
}

function cardList(title, items, card, whenEmpty) {
  if (!items.length && !whenEmpty) return part();
  const rest = items.length - LIST_LIMIT;
  return part(
      el("h2", {}, title, el("small", {}, number(items.length))),
      items.slice(0, LIST_LIMIT).map(card),
      !items.length && el("p", {className: "empty"}, whenEmpty),
      rest > 0 && el("p", {className: "empty"}, `and ${number(rest)} more: search to find one`));
}

function queue(gangs, pods, filtered) {
  const inState = (...states) => gangs.filter((gang) => states.includes(gang.state));
  const waiting = gangs.filter((gang) => !["running", "degraded"].includes(gang.state));
  return [
    cardList("Queue", waiting, gangCard, filtered ? "No waiting gang matches." : "No gang is waiting."),
    cardList("Degraded", inState("degraded"), gangCard),
    cardList("Pending single pods", pods, podCard),
    cardList("Running", inState("running"), gangCard),
  ];
}

function showGang(gang) {
  showDetail(
      fullName(gang),
      [[badge(gang.state), `${gang.present} of ${countOf(gang.size, "pod")} exist, ${gang.bound} bound`],
       gang.reason],
      ["Pod", "Bound", "Node", "Slice"],
      gang.members.map((pod) => [pod.name, pod.bound ? "yes" : "no", pod.node, pod.slice]));
}
