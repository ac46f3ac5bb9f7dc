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

document.addEventListener("input", ({target}) => {
  if (target.name !== "text") return;
  if (target.value) drafts.set(target.id, {text: target.value, view: here});
  else drafts.drop(target.id);
});

// fill gives a field the stored text, which another tab may have changed or sent.
function fill(field, text) {
  if (field.value !== text && !(field === document.activeElement && document.hasFocus())) field.value = text;
}

// showDrafts fills the fields. What was typed for a form that has gone gets a field of its own, with the same id.
function showDrafts() {
  const unsent = document.getElementById("unsent");
  const lost = new Set(drafts.all().filter(([id, draft]) => draft.view === here && !sending.has(id) && !main.querySelector("#" + id)).map(([id]) => id));
  for (const field of unsent.querySelectorAll("textarea")) {
    if (!lost.delete(field.id)) field.parentElement.remove();
  }
  for (const id of lost) {
    unsent.append(element("div", {}, element("textarea", {id, name: "text", ariaLabel: "Text that was not sent"}),
      element("p", {className: "buttons"}, element("button", {onclick: () => { drafts.drop(id); showDrafts(); }}, "Discard"))));
  }
  unsent.hidden = !unsent.querySelector("textarea");
  for (const field of document.querySelectorAll("[name=text]")) fill(field, drafts.get(field.id)?.text ?? "");
}

// sending has the ids of the fields whose text is on its way.
const sending = new Set();
