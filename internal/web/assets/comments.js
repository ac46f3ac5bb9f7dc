// Comments on the lines of a diff. Each belongs to the commit that was on the screen, and is kept like a draft.

const comments = shelf("comment");

// commentAt describes the line of a number's button, or is null in a diff of work that has no commit.
function commentAt(button) {
  const {path, oldPath, from, to} = button.closest(".file").dataset;
  if (!to) return null;
  return button.dataset.new ? {file: path, line: +button.dataset.new, commit: to}
    : {file: oldPath, line: +button.dataset.old, commit: from, removed: true};
}

const commentKey = c => `${c.file} ${String(c.line).padStart(9, "0")} ${c.commit} ${c.removed ?? false}`;
const placeOf = c => `${c.file}:${c.line}${c.removed ? " (removed)" : ""}`;
const writtenComments = () => comments.all().filter(([, c]) => c.text.trim());

function buttonFor(c) {
  const [path, commit, number] = c.removed ? ["old-path", "from", "old"] : ["path", "to", "new"];
  return main.querySelector(`.file[data-${path}="${CSS.escape(c.file)}"][data-${commit}="${CSS.escape(c.commit)}"] ` +
    `${c.removed ? ".removed > " : ""}[data-${number}="${+c.line}"]`);
}

function removeComment(key) {
  const button = buttonFor(comments.get(key));
  comments.drop(key);
  showComments();
  return button;
}

function commentEditor(key, c) {
  const field = element("textarea", {id: "comment " + key, rows: 2, value: c.text, ariaLabel: "Comment on " + placeOf(c)});
  field.oninput = () => {
    comments.set(key, {...c, text: field.value});
    listComments();
  };
  field.onkeydown = event => {
    if (event.key === "Escape") (field.value.trim() ? buttonFor(c) : removeComment(key))?.focus();
  };
  const remove = element("button", {type: "button", onclick: () => removeComment(key)?.focus()}, "Remove");
  const editor = element("div", {className: "comment"}, field,
    element("div", {className: "buttons"}, remove, element("span", {className: "soft"}, "Kept here until you send all comments together.")));
  editor.dataset.key = key;
  return editor;
}

// showComments puts an editor under each line that has a comment.
function showComments() {
  const wanted = new Map(comments.all());
  for (const editor of main.querySelectorAll(".comment")) {
    const c = wanted.get(editor.dataset.key), field = editor.firstChild;
    if (!wanted.delete(editor.dataset.key)) editor.remove();
    else if (field !== document.activeElement) field.value = c.text;
  }
  for (const [key, c] of wanted) buttonFor(c)?.parentElement.after(commentEditor(key, c));
  listComments();
}

// listComments shows them all in the form that will send them, those of other views and earlier commits too.
function listComments() {
  const all = writtenComments(), list = main.querySelector(".comments"), reminder = document.getElementById("waiting-comments");
  const digest = JSON.stringify(all);
  if (list && list.digest !== digest) {
    list.digest = digest;
    list.replaceChildren(...all.map(([key, c]) => element("li", {},
      element("div", {}, element("code", {}, placeOf(c)), element("p", {className: "said"}, c.text)),
      element("button", {type: "button", ariaLabel: "Remove the comment on " + placeOf(c), onclick: () => removeComment(key)}, "Remove"))));
  }
  reminder.hidden = !all.length || !list || !main.querySelector(".file");
  reminder.textContent = `${all.length} ${all.length === 1 ? "comment" : "comments"} to send`;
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
