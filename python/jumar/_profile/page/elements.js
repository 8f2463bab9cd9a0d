// Building blocks. Text only ever becomes a text node, so nothing that a user wrote is read as markup.
"use strict";

const PIPE_COLOURS = {
  S: "#8a94a6", V: "#2f9e62", M: "#8b5cf6", MTE1: "#0ea5b7", MTE2: "#3b82f6", MTE3: "#f08c2e", FIX: "#d9539b", ALL: "#8a94a6",
};

const byId = (id) => document.getElementById(id);
const themeColour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const percent = (share) => `${(100 * share).toFixed(share < 0.1 && share > 0 ? 1 : 0)}%`;
const baseName = (file) => file.slice(file.lastIndexOf("/") + 1);

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function fillSection(id, children) {
  byId(id).hidden = children.length === 0;
  byId(id).querySelector("div").replaceChildren(...children);
}

function timeText(us) {
  if (us >= 1e4) return `${(us / 1e3).toFixed(1)} ms`;
  return us >= 1 ? `${us.toFixed(us >= 100 ? 0 : 1)} µs` : `${(us * 1e3).toFixed(0)} ns`;
}

function sizeText(bytes) {
  if (bytes >= 2 ** 22) return `${(bytes / 2 ** 20).toFixed(0)} MiB`;
  return bytes >= 2 ** 12 ? `${(bytes / 2 ** 10).toFixed(0)} KiB` : `${bytes} B`;
}

// `parts` are [share, colour] pairs, side by side.
function barCell(...parts) {
  const fills = parts.map(([share, colour]) => element("span", { style: `width:${100 * share}%;background:${colour}` }));
  return element("td", { className: "bar" }, element("div", { className: "track" }, ...fills));
}

const cell = (...children) => element("td", {}, ...children);
const numberCell = (text) => element("td", { className: "number" }, text);
const row = (...cells) => element("tr", {}, ...cells);
const table = (rows) => element("table", {}, ...rows);

function showTip(event, text) {
  const tip = byId("tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
}
