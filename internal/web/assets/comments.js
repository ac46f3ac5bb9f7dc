// Comments on the lines of a diff. Each names the commit that was on the screen, and is kept like a draft. It stays at its line
// for as long as the file's content is the same.

const comments = shelf("comment");

// commentAt describes the line of a number's button, or is null in a diff of work that has no commit.
function commentAt(button) {
  const {path, oldPath, blob, oldBlob, from, to} = button.closest(".file").dataset;
  if (!to) return null;
  return button.dataset.new ? {file: path, line: +button.dataset.new, commit: to, blob}
    : {file: oldPath, line: +button.dataset.old, commit: from, blob: oldBlob, removed: true};
}

const commentKey = c => `${c.file} ${String(c.line).padStart(9, "0")} ${c.blob} ${c.removed ?? false}`;
const placeOf = c => `${c.file}:${c.line}${c.removed ? " (removed)" : ""}`;
const writtenComments = () => comments.all().filter(([, c]) => c.text.trim());

function buttonFor(c) {
  const [side, row, number] = c.removed ? ["old-", ".removed > ", "old"] : ["", "", "new"];
  return main.querySelector(`.file[data-${side}path="${CSS.escape(c.file)}"][data-${side}blob="${CSS.escape(c.blob)}"]:not([data-to=""]) ` +
    `${row}[data-${number}="${+c.line}"]`);
}

function removeComment(key) {
  const button = buttonFor(comments.get(key));
  comments.drop(key);
  showComments();
  return button;
}

// commentEditor makes the field of a comment. Away from its line, it says which that is.
function commentEditor(key, c, atLine) {
  const field = element("textarea", {id: "comment " + key, rows: 2, value: c.text, ariaLabel: "Comment on " + placeOf(c)});
  field.oninput = () => {
    comments.set(key, {...c, text: field.value});
    summarise();
  };
  field.onkeydown = event => {
    if (event.key === "Escape") (field.value.trim() ? buttonFor(c) : removeComment(key))?.focus();
  };
  const remove = element("button", {type: "button", onclick: () => removeComment(key)?.focus()}, "Remove");
  const about = atLine ? "Kept here until you send all comments together." : `${placeOf(c)}, at ${c.commit.slice(0, 7)}`;
  const editor = element("div", {className: "comment"}, field, element("div", {className: "buttons"}, remove, element("span", {className: "soft"}, about)));
  editor.dataset.key = key;
  return editor;
}

// showComments puts each comment under its line, or if that is not in this view, in the form that will send it.
function showComments() {
  const wanted = new Map(comments.all()), list = main.querySelector(".comments");
  for (const editor of main.querySelectorAll(".comment")) {
    const c = wanted.get(editor.dataset.key), row = c && buttonFor(c)?.parentElement;
    if (c && (row ? row.nextSibling === editor : editor.parentElement === list)) {
      wanted.delete(editor.dataset.key);
      fill(editor.firstChild, c.text);
    } else {
      editor.remove();
    }
  }
  for (const [key, c] of wanted) {
    const row = buttonFor(c)?.parentElement;
    if (row) row.after(commentEditor(key, c, true));
    else if (c.text.trim()) list?.append(commentEditor(key, c, false));
  }
  summarise();
}

// summarise names, in that form, all the comments that it will send.
function summarise() {
  const all = writtenComments(), list = main.querySelector(".comments"), reminder = document.getElementById("waiting-comments");
  const count = `${all.length} ${all.length === 1 ? "comment" : "comments"} to send`;
  if (list) {
    const summary = list.querySelector(":scope > p") ?? list.insertBefore(element("p", {}), list.firstChild);
    const text = all.length ? `${count}: ${all.map(([, c]) => placeOf(c)).join(", ")}` : "";
    if (summary.textContent !== text) summary.textContent = text;
  }
  reminder.hidden = !all.length || !list || !main.querySelector(".file");
  reminder.textContent = count;
}

const isLineButton = target => target.matches?.(".block > div > button");

main.addEventListener("click", ({target}) => {
  const c = isLineButton(target) && commentAt(target);
  if (!c) return;
  const key = commentKey(c);
  if (!comments.get(key)) comments.set(key, {...c, text: ""});
  showComments();
  document.getElementById("comment " + key).focus();
});

// A file's lines are one stop for the Tab key, and the arrows move among them.
function giveLinesAStop() {
  for (const file of main.querySelectorAll(".file:not([data-to=''])")) {
    if (!file.querySelector(".block [tabindex='0']")) file.querySelector(".block > div > button")?.setAttribute("tabindex", "0");
  }
}

main.addEventListener("focusin", ({target}) => {
  const c = isLineButton(target) && commentAt(target);
  if (!c) return;
  target.closest(".file").querySelector(".block [tabindex='0']")?.setAttribute("tabindex", "-1");
  target.tabIndex = 0;
  target.ariaLabel = `Comment on ${placeOf(c)}: ${target.nextSibling.textContent}`;
});

main.addEventListener("keydown", event => {
  const step = {ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20}[event.key];
  if (!step || !isLineButton(event.target)) return;
  const all = [...event.target.closest(".file").querySelectorAll(".block > div > button")];
  all[Math.min(Math.max(all.indexOf(event.target) + step, 0), all.length - 1)].focus();
  event.preventDefault();
});
