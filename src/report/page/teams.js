
// The teams: the same rows and numbers as `slicepack top`.

const TEAM_COLUMNS = Object.entries({
  Guaranteed: "guaranteed", Limit: "limit", Used: "used", Reserved: "reserved", Borrowed: "borrowed",
  Booked: "booked", Waiting: "waiting", Queued: "queued",
});

const teamFigures = (total) => TEAM_COLUMNS.map(([, key]) => total[key] === null ? "none" : number(total[key]));
const teamTexts = (total) => [total.team, total.accelerator, teamFigures(total)];

// `found` has the rows that match the search.
function teamTable(totals, found) {
  if (!totals.length) return [];
  // A narrow window shows each figure under its own label.
  const figure = (text, column) =>
      el("span", {}, el("small", {ariaHidden: "true"}, TEAM_COLUMNS[column][0]), el("b", {}, text));
  const row = (total) => [total.team, total.accelerator, ...teamFigures(total).map(figure)];
  const shown = totals.filter((total) => found.has(total));
  return [
    el("h2", {}, "Teams", el("small", {}, "in chips; Queued counts gangs and single pods")),
    shown.length ? table(["Team", "Accelerator", ...TEAM_COLUMNS.map(([title]) => title)], shown.map(row))
                 : note("No team matches the search."),
  ];
}
