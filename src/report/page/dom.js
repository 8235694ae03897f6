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
const badge = (state) => el("span", {className: `badge ${state}`}, state.replace("_", " "));

// Green, amber and red are left for free, stranded and faulty hosts. Colours are dealt in order of
// first sight, so that neighbours differ, and a gang keeps its own while the page is open.
const PALETTE = ["#3b6fd4", "#c4589b", "#1aa3b8", "#7a52c7", "#7fb2f0", "#8a2f66", "#1d4f7a", "#c49be8"];
const colours = new Map();

function tinted(element, gang) {
  if (!gang) return element;
  if (!colours.has(gang)) colours.set(gang, PALETTE[colours.size % PALETTE.length]);
  element.style.setProperty("--gang", colours.get(gang));
  return element;
}

function age(timestamp) {
  const minutes = Math.floor((Date.now() - Date.parse(timestamp)) / 60000);
  if (minutes < 1) return "under 1m";
  if (minutes < 120) return `${minutes}m`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups].sort(([a], [b]) => inOrder(a, b));
}

// Replaces only the children that differ, so that a refresh keeps focus, selection and scroll
// position, and lays out little.
function update(parent, children) {
  children.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(child);
    else if (old.isEqualNode(child)) return;
    else if (old.className === "part" && child.className === "part") update(old, [...child.childNodes]);
    else old.replaceWith(child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

const part = (...children) => el("div", {className: "part"}, ...children);

function showDetail(title, facts, columns, rows) {
  const dialog = byId("detail");
  const row = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell)));
  dialog.replaceChildren(
      el("div", {className: "heading"}, el("h2", {}, title),
         el("button", {onclick: () => dialog.close()}, "Close")),
      el("div", {}, facts.filter(Boolean).map((fact) => el("p", {}, fact))),
      el("table", {}, row("th", columns), rows.map((cells) => row("td", cells))));
  dialog.showModal();
}
