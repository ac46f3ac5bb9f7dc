// Keeps the page up to date, and sends its forms.

let digest = document.body.dataset.digest;
// busy has the ids of the forms that wait for a reply.
const busy = new Set();

// decorate adds to the service's markup what only this browser knows.
function decorate() {
  showDrafts();
  showComments();
  giveLinesAStop();
  for (const form of main.querySelectorAll("form")) form.ariaBusy = busy.has(form.id);
  // A block out of sight is not laid out, and takes this much room meanwhile.
  for (const block of main.querySelectorAll(".block")) block.style.setProperty("--lines", block.dataset.lines);
}

// morphs says whether a node is to be made like its new version. A person's input, and what this script has filled, stay.
function morphs(old, fresh) {
  if (!(old instanceof Element) || old.id !== fresh.id) return true;
  if (old.matches("textarea, input") && old.name === fresh.name || old.matches("[data-own]") && fresh.matches("[data-own]")) return false;
  if (old.dataset.blob !== fresh.dataset.blob) old.open = true; // a file that was folded as read has changed
  if (old.dataset.same && fresh.dataset.same) {
    if (old.dataset.same !== fresh.dataset.same) old.replaceChildren(...fresh.childNodes);
    Object.assign(old.dataset, fresh.dataset);
    return false;
  }
  if (old.isEqualNode(fresh)) return false;
  if (old.childNodes.length < 60) return true;
  morphList(old, fresh);
  return false;
}

// morphList pairs children by their places. Idiomorph looks for each among all the others, which takes too long in a long list.
function morphList(old, fresh) {
  for (const {name} of [...old.attributes]) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of fresh.attributes) if (name !== "open") old.setAttribute(name, value);
  const olds = [...old.childNodes], news = [...fresh.childNodes];
  news.forEach((node, i) => {
    if (!olds[i]) old.append(node);
    else if (olds[i].isEqualNode(node)) return;
    else if (node.id && node.id === olds[i].id) morph(olds[i], node, "outerHTML");
    else olds[i].replaceWith(node);
  });
  for (const node of olds.slice(news.length)) node.remove();
}

function morph(old, fresh, morphStyle) {
  Idiomorph.morph(old, fresh, {morphStyle, restoreFocus: false, callbacks: {
    beforeNodeMorphed: morphs,
    beforeAttributeUpdated: (name, node) => name !== "open" || !node.matches("details"),
  }});
}

function update(drawing) {
  const {id, selectionStart, selectionEnd} = document.activeElement;
  const within = main.contains(document.activeElement);
  const line = isLineButton(document.activeElement) && commentAt(document.activeElement);
  const following = scrollY > 0 && innerHeight + scrollY > document.documentElement.scrollHeight - 40;
  digest = drawing.digest;
  document.title = drawing.title;
  morph(main, drawing.html, "innerHTML");
  decorate();
  const focused = line ? buttonFor(line) : document.getElementById(id);
  if (focused && focused !== document.activeElement) {
    focused.focus({preventScroll: selectionStart == null});
    if (selectionStart != null) focused.setSelectionRange(selectionStart, selectionEnd);
  } else if (within && document.activeElement === document.body) {
    main.focus({preventScroll: true});
  }
  if (following) document.getElementById("follow")?.scrollIntoView();
}

let stream, timer;

function sayAway(text) {
  const banner = document.getElementById("away");
  banner.hidden = !text;
  if (banner.textContent !== text) banner.textContent = text;
}

function after(seconds, act) {
  clearTimeout(timer);
  timer = setTimeout(act, seconds * 1000);
}

// listen follows the service. A hidden tab does not: it would cost the run time, and a browser has few connections to a host.
function listen() {
  clearTimeout(timer);
  stream?.close();
  if (document.hidden) return;
  const address = new URL(location);
  address.searchParams.set("seen", digest);
  stream = new EventSource(address);
  const expect = () => after(8, () => sayAway("The service is slow to answer, so this may be out of date. If that lasts, run pawl service stop and then pawl web."));
  const heard = () => { sayAway(""); expect(); };
  expect();
  stream.addEventListener("same", heard);
  stream.onmessage = ({data}) => { heard(); update(JSON.parse(data)); };
  stream.onerror = () => {
    // It closes itself only when it was refused.
    const refused = stream.readyState === EventSource.CLOSED;
    stream.close();
    if (refused) {
      clearTimeout(timer);
      sayAway("This page is no longer logged in, as after a restart of the service. Run pawl web for a new link. What you have typed is kept.");
      return;
    }
    after(0.3, () => { // leaving the page ends the stream too
      sayAway("The service is away, so this may be out of date. Run pawl web to start it. What you have typed is kept.");
      after(1, listen);
    });
  };
}

let noticeTimer;

// notify shows a reply. A refusal stays until it is closed.
function notify(text, tone) {
  const notice = document.getElementById("notice");
  Object.assign(notice, {hidden: false, className: tone});
  notice.firstChild.textContent = text.trim();
  clearTimeout(noticeTimer);
  if (tone === "good") noticeTimer = setTimeout(() => { notice.hidden = true; }, 10000);
}

document.querySelector("#notice button").onclick = ({target}) => { target.parentElement.hidden = true; };

function ask(question, command) {
  const dialog = document.querySelector("dialog");
  document.getElementById("question").textContent = question;
  dialog.querySelector("[value=yes]").textContent = "Yes, " + command;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise(resolve => { dialog.onclose = () => resolve(dialog.returnValue === "yes"); });
}

// read takes all that a decision needs from the page at once, since an update may come while it is being confirmed.
function read(form, button) {
  const bare = "bare" in button.dataset, waiting = writtenComments();
  const decision = {command: button.value, ...form.dataset};
  const ticked = bare ? [] : [...form.querySelectorAll(":checked")];
  for (const box of ticked) decision[box.name] = true;
  const field = bare ? null : [...form.querySelectorAll("[name=text]")].find(field => field.offsetParent);
  decision.text = field?.value;
  const sent = form.id === "send" && !bare ? waiting : [];
  decision.comments = sent.map(([, {blob, ...c}]) => c);
  let question = [button, ...ticked].find(control => control.dataset.ask)?.dataset.ask;
  if (waiting.length && ["approve", "merge"].includes(decision.command)) question += "\n\nYour comments on lines have not been sent.";
  if (bare && form.querySelector("[name=text]").value.trim()) question += "\n\nWhat you have typed will not be sent.";
  return {decision, field, ticked, sent, question};
}

// forget drops what has arrived, but not what was typed since.
function forget({decision, field, ticked, sent}) {
  if (field && drafts.get(field.id)?.text === decision.text) {
    drafts.drop(field.id);
    (document.getElementById(field.id) ?? field).value = "";
  }
  for (const box of ticked) box.checked = false;
  for (const [key, c] of sent) if (comments.get(key)?.text === c.text) comments.drop(key);
}

main.addEventListener("submit", async event => {
  event.preventDefault();
  const {id} = event.target, button = event.submitter, order = read(event.target, button), slow = "slow" in button.dataset;
  if (busy.has(id) || order.question && !await ask(order.question, order.decision.command)) return;
  busy.add(id);
  sending.add(order.field?.id);
  decorate();
  notify(slow ? "The checks are running. That goes on if you leave the page." : "Sending…", "busy");
  try {
    const reply = await fetch(root + feature,
      {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(order.decision)});
    if (reply.ok) forget(order);
    notify((reply.ok ? "" : "Refused: ") + await reply.text(), reply.ok ? "good" : "bad");
  } catch {
    notify("The service did not answer, so this may or may not have arrived. Run pawl web, and look before you send it again.", "bad");
  }
  busy.delete(id);
  sending.delete(order.field?.id);
  decorate();
  listen(); // which draws it again at once
});

document.addEventListener("visibilitychange", listen);
addEventListener("storage", decorate);
decorate();
listen();
