"use strict";
// What a person types is kept in the browser's storage until it is sent, so that no update, reload or restart loses it.

const {root, feature} = document.body.dataset;
const main = document.querySelector("main");
// The root changes with each start of the service, and is a secret.
const here = location.pathname.slice(root.length) + location.search;

// shelf holds one kind of value for this feature. Each has a key of its own, so that tabs do not overwrite each other.
function shelf(kind) {
  const prefix = `pawl ${feature} ${kind} `;
  return {
    get: key => JSON.parse(localStorage.getItem(prefix + key)),
    set: (key, value) => localStorage.setItem(prefix + key, JSON.stringify(value)),
    drop: key => localStorage.removeItem(prefix + key),
    all() {
      return Object.keys(localStorage).filter(key => key.startsWith(prefix)).sort()
        .map(key => [key.slice(prefix.length), JSON.parse(localStorage.getItem(key))]);
    },
  };
}

// element makes an element. A string among its children stays text.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const drafts = shelf("draft");

main.addEventListener("input", ({target}) => {
  if (target.name !== "text") return;
  if (target.value) drafts.set(target.id, {text: target.value, view: here});
  else drafts.drop(target.id);
});

// showDrafts fills the fields, and shows apart what was typed for a form that has gone.
function showDrafts() {
  for (const field of main.querySelectorAll("[name=text]")) {
    const text = drafts.get(field.id)?.text ?? "";
    if (field.value !== text && field !== document.activeElement) field.value = text;
  }
  const unsent = document.getElementById("unsent");
  const lost = new Map(drafts.all().filter(([id, draft]) => draft.view === here && !document.getElementById(id) && !sending.has(id)));
  for (const shown of unsent.querySelectorAll("div")) {
    if (!lost.delete(shown.dataset.draft)) shown.remove();
  }
  for (const [id, draft] of lost) {
    const discard = element("button", {onclick: () => { drafts.drop(id); showDrafts(); }}, "Discard");
    const shown = element("div", {}, element("pre", {}, draft.text), discard);
    shown.dataset.draft = id;
    unsent.append(shown);
  }
  unsent.hidden = !unsent.querySelector("div");
}

// sending has the ids of the fields whose text is on its way.
const sending = new Set();
