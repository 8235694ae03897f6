
// The API refers to gangs by name. This file resolves the names, once for each reply.

// Room is held under the name of a gang, or of its set.
const namesOf = (gang) => [fullName(gang), gang.set && `${gang.namespace}/${gang.set}`].filter(Boolean);
const speaksFor = (name, gang) => namesOf(gang).includes(name);

// Gives each host its `user` and `holder`, and each gang its `guests`, `lenders` and `hasNamesake`.
function linkUp({slices, gangs}) {
  const named = groupBy(gangs, fullName);
  const inSet = groupBy(gangs.filter((gang) => gang.set), (gang) => namesOf(gang)[1]);
  const all = (name) => named.get(name) ?? inSet.get(name) ?? [];
  for (const gang of gangs) {
    Object.assign(gang, {guests: new Set(), lenders: new Set(), hasNamesake: named.get(fullName(gang)).length > 1});
  }
  const waiter = (name) => all(name).find(isQueued) ?? all(name)[0];
  const resident = (name, host) =>
      (all(name).length > 1 && all(name).find((gang) => gang.members.some((pod) => pod.node === host.name))) || waiter(name);
  for (const host of slices.flatMap((slice) => slice.hosts)) {
    host.user = resident(host.gang, host);
    host.holder = waiter(host.heldFor);
    if (!isLent(host) || !host.user || !host.holder) continue;
    host.user.lenders.add(host.holder);
    for (const gang of all(host.heldFor).filter(isQueued)) gang.guests.add(host.user);
  }
}
