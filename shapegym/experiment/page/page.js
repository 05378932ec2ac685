// The page shows what the server says, and times the answers. It knows no task.
// Text only ever enters the document through `textContent`, so it stays text.

const $ = (id) => document.getElementById(id);
const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
const nextFrame = () => new Promise(requestAnimationFrame);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const veil = (id, veiled) => $(id).classList.toggle("veiled", veiled);

// What outlasts a reload: the secret token, and the time away that is not yet reported.
let storageKey;
let kept = {};
const keep = () => localStorage.setItem(storageKey, JSON.stringify(kept));

// Talking to the server

class Refusal extends Error {}

/** Ask until answered. The server takes a repeated request only once. */
async function request(name, body) {
  for (let pause = 0.25; ; pause = Math.min(2 * pause, 3)) {
    let reply, content;
    try {
      reply = await fetch(`api/${name}`, {
        method: body ? "POST" : "GET",
        headers: { Authorization: `Bearer ${kept.token}`, "Content-Type": "application/json" },
        body: body && JSON.stringify(body),
        signal: AbortSignal.timeout?.(30_000),
      });
      content = await reply.json();
    } catch {
      // The network or the server is down, or a proxy answered in its place.
    }
    const answered = content && reply.status < 500 && ![408, 429].includes(reply.status);
    $("offline").hidden = Boolean(answered) || pause < 1;
    if (answered && reply.ok) return content;
    if (answered) throw Object.assign(new Refusal(content.error), { status: reply.status });
    await sleep(pause);
  }
}

/** If another tab got there first, go on from wherever the session now stands. */
async function submit(name, body) {
  try {
    return await request(name, body);
  } catch (error) {
    if (error.status !== 409) throw error;
    return request("state");
  }
}

// Time away from the window, from the first trial to the last. A closed page counts too.

let playing = false;

function leave() {
  if (!playing) return;
  kept.leftAt ??= Date.now();
  keep();
}

function comeBack() {
  if (!playing || !kept.leftAt || document.hidden) return;
  kept.away += Math.max(0, Date.now() - kept.leftAt);
  delete kept.leftAt;
  keep();
}

for (const name of ["blur", "pagehide"]) addEventListener(name, leave);
for (const name of ["focus", "pageshow", "pointerdown", "keydown"]) addEventListener(name, comeBack);
document.addEventListener("visibilitychange", () => (document.hidden ? leave() : comeBack()));

/** Time away is struck off only once the response that reported it is known to be stored. */
function settleAway(step) {
  if (kept.sent && kept.sent.step < step) kept.away -= kept.sent.away;
  delete kept.sent;
  keep();
}

// Showing

function show(id) {
  for (const part of document.querySelector("main").children) part.hidden = part.id !== id;
}

function draw({ label, image }) {
  if (image) return make("img", { src: image, alt: label, draggable: false });
  return make("span", { textContent: label });
}

/** Show a text, and wait for one of the replies. Returns its place among them. */
function say(text, ...replies) {
  $("text").textContent = text;
  show("message");
  scrollTo(0, 0);
  return new Promise((resolve) => {
    const reply = (textContent, at) => make("button", { textContent, onclick: () => resolve(at) });
    $("replies").replaceChildren(...replies.map(reply));
    if (replies.length === 1) $("replies").firstChild.focus({ preventScroll: true });
  });
}

function ask(form, field) {
  show(form);
  $(field).focus();
  return new Promise((resolve) => {
    $(form).onsubmit = (event) => {
      event.preventDefault();
      resolve($(field).value.trim());
    };
  });
}

/** Wait for one of a row's buttons, by mouse, touch or number key. Returns which, and when. */
function pick(row) {
  const buttons = [...$(row).children];
  const listening = new AbortController();
  return new Promise((resolve) => {
    const take = (at, event) => {
      if (!buttons[at] || buttons[at].disabled) return;
      listening.abort();
      buttons[at].classList.add("chosen");
      resolve([at, event.timeStamp]);
    };
    const onKey = (event) => {
      if (event.repeat) return event.preventDefault(); // a held key answers once
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      // By the key's place, as on some layouts the digits need Shift.
      take(/^(?:Digit|Numpad)([1-9])$/.exec(event.code)?.[1] - 1, event);
    };
    const { signal } = listening;
    buttons.forEach((each, at) => each.addEventListener("click", (e) => take(at, e), { signal }));
    addEventListener("keydown", onKey, { signal });
  });
}

function drawButton(picture, at) {
  const button = make("button", { disabled: !picture.allowed });
  button.append(draw(picture), make("kbd", { textContent: at < 9 ? at + 1 : "", ariaHidden: true }));
  return button;
}

async function playTrial(step, screen) {
  const stimulus = screen.stimulus && draw(screen.stimulus);
  await stimulus?.decode?.().catch(() => {}); // so that the delay runs from when it can be seen
  stimulus?.classList.add("arriving");
  veil("choice", true);
  $("stage").replaceChildren(stimulus ?? "");
  $("trial").classList.toggle("with-stimulus", Boolean(stimulus));
  $("trial").dataset.step = step;
  $("progress").value = screen.progress;
  $("prompt").textContent = screen.prompt;
  $("buttons").replaceChildren(...screen.buttons.map(drawButton));
  $("rating").hidden = !screen.rate;
  veil("rating", true);
  show("trial");

  if (screen.delay) await sleep(screen.delay);
  await nextFrame();
  veil("choice", false);
  const offered = performance.now();
  const [action, chosen] = await pick("buttons");

  let certainty = null;
  if (screen.rate) {
    for (const button of $("scale").children) button.classList.remove("chosen");
    veil("rating", false);
    certainty = (await pick("scale"))[0] + 1;
  }
  return { action, certainty, rt: Math.round(Math.max(0, chosen - offered)) / 1000 };
}

async function showFeedback(feedback) {
  $("stage").replaceChildren(draw(feedback));
  veil("rating", true);
  show("trial");
  await sleep(feedback.seconds);
}

// The session

function idFromLink() {
  const link = new URLSearchParams(location.search);
  return link.get("PROLIFIC_PID") || link.get("participant");
}

async function askForId() {
  const id = await ask("identify", "participant");
  history.replaceState(null, "", `?${new URLSearchParams({ participant: id })}`); // for a reload
  return id;
}

async function declines(study) {
  if (study.consent) return say(study.consent, "I agree", "I do not agree");
  return say("Welcome, and thank you for taking part.", "Continue");
}

/** The state of this browser's session, begun if need be; nothing if the person declines. */
async function enter(study, participant, agreed = false) {
  storageKey = `shapegym ${study.id} ${participant.toLowerCase()}`;
  kept = JSON.parse(localStorage.getItem(storageKey)) ?? {};
  try {
    if (kept.token) return await request("state");
  } catch (error) {
    if (error.status !== 401) throw error;
  }
  if (!agreed && (await declines(study))) return null;

  // The token is made and kept here before it is sent, so that a lost reply locks nobody out.
  const bytes = [...crypto.getRandomValues(new Uint8Array(32))];
  const token = bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
  kept = JSON.parse(localStorage.getItem(storageKey)) ?? { token, away: 0 }; // another tab's
  keep();
  try {
    return await request("join", { participant, agreed: true });
  } catch (error) {
    if (error.status !== 400) throw error;
    $("invalid").textContent = error.message;
    return enter(study, await askForId(), true);
  }
}

async function run() {
  const study = await request("study");
  let state = await enter(study, idFromLink() || (await askForId()));
  if (!state) return say("You have not joined, and nothing was stored. You may close this page.");

  let resumed = state.step > 0 || Boolean(kept.begun);
  if (state.instructions) await say(state.instructions, "Start");
  kept.begun = playing = true;
  if (document.hidden) leave();
  comeBack();
  // A reload may have cut the last feedback short, and nobody learns from what they did not see.
  if (state.feedback && state.screen) await showFeedback(state.feedback);
  while (state.screen) {
    const { step, screen } = state;
    settleAway(step);
    if (screen.round) await say(`Round ${screen.round.join(" of ")} starts afresh.`, "Start");
    const response = await playTrial(step, screen);
    kept.sent = { step, away: kept.away };
    keep();
    state = await submit("response", { step, ...response, away: kept.away / 1000, resumed });
    resumed = false;
    if (state.feedback) await showFeedback(state.feedback);
  }
  playing = false;

  if (state.question) {
    $("question").textContent = state.question.text;
    $("answer").maxLength = state.question.most;
    state = await submit("comment", { text: await ask("closing", "answer") });
  }
  const { link } = state.done;
  say(`Thank you! Your answers are saved.${link ? "" : " You may close this page."}`);
  if (link) Object.assign($("completion"), { href: link, hidden: false }).focus();
}

run().catch((error) => {
  console.error(error);
  const advice = "Please allow this site to store data, and reload the page to go on.";
  say(error instanceof Refusal ? error.message : `Something went wrong. ${advice}`);
});
