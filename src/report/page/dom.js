"use strict";

// The only way that this page makes elements. Strings become text nodes, so no name is markup.
function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child || child === 0) element.append(child);
  return element;
}

// "pool-2" comes before "pool-10".
const inOrder = new Intl.Collator("en", {numeric: true}).compare;
const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const countOf = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const fullName = (object) => `${object.namespace}/${object.name}`;
const distinct = (items) => [...new Set(items)].filter(Boolean);
const byName = (a, b) => inOrder(a.name, b.name);
const badge = (state, text = state.replace("_", " ")) => el("span", {className: `badge ${state}`}, text);
const note = (...children) => el("p", {className: "empty"}, ...children);
const part = (...children) => el("div", {className: "part"}, ...children);

// The address holds the view: the search `q`, the filter `state`, and an open `gang` or `slice`.
// Where gangs share a name, `id` says which is open.
const view = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const address = (changes) =>
    `#${new URLSearchParams(Object.entries({...view(), ...changes}).filter(([, value]) => value))}`;
const NO_DIALOG = {gang: null, id: null, slice: null};
const link = (text, changes) => el("a", {href: address({...NO_DIALOG, ...changes})}, text);

// Green, amber and red are left for free, stranded and faulty hosts. Gangs get colours in the order
// in which they are first drawn, so that neighbours differ. A gang keeps its colour while the page
// is open.
const PALETTE = ["#3b6fd4", "#c4589b", "#1aa3b8", "#7a52c7", "#7fb2f0", "#8a2f66", "#1d4f7a", "#c49be8"];
const colours = new Map();

function tinted(element, gang) {
  if (!gang) return element;
  if (!colours.has(gang)) colours.set(gang, PALETTE[colours.size % PALETTE.length]);
  element.style.setProperty("--gang", colours.get(gang));
  return element;
}

function duration(minutes, round) {
  if (minutes < 120) return `${round(minutes)}m`;
  return minutes < 2880 ? `${round(minutes / 60)}h` : `${round(minutes / 1440)}d`;
}

const minutesSince = (timestamp) => (Date.now() - Date.parse(timestamp)) / 60000;
const age = (timestamp) => minutesSince(timestamp) < 1 ? "under 1m" : duration(minutesSince(timestamp), Math.floor);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const sortedGroups = (items, keyOf) => [...groupBy(items, keyOf)].sort(([a], [b]) => inOrder(a, b));

// Reuses each DOM node whose tag and attributes are unchanged, so that a refresh leaves focus,
// selection and scroll position alone, and causes little layout.
function update(parent, children) {
  const keyOf = (node) => node.cloneNode().outerHTML ?? ` ${node.data}`;
  const spare = groupBy(parent.childNodes, keyOf);
  const nodes = children.map((child) => {
    const old = spare.get(keyOf(child))?.shift();
    if (old && !old.isEqualNode(child)) update(old, [...child.childNodes]);
    return old ?? child;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

// Restores the focus to a button that an update has moved or replaced, such as the card of a gang
// that has started.
function refocus(button) {
  const selector = Object.entries(button.dataset).map(([key, value]) => `[data-${key}="${CSS.escape(value)}"]`).join("");
  if (selector) document.querySelector(selector)?.focus({preventScroll: true});
}

const paragraphs = (...facts) => facts.filter(Boolean).map((fact) => el("p", {}, fact));

function table(columns, rows) {
  const row = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell)));
  return el("table", {}, row("th", columns), rows.filter(Boolean).map((cells) => row("td", cells)));
}
