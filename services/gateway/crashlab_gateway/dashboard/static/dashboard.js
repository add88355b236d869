// Every page works without this script. It adds live updates, local times, copying and confirming.

const main = document.querySelector("main");
const RETRY_MS = 3000;
const CLICK_MS = 100;

const timeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    time.title = time.textContent;
    time.textContent = timeFormat.format(new Date(time.dateTime));
  }
}

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(`${source.textContent}${source.textContent.includes("\n") ? "\n" : ""}`);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected"; // Plain HTTP has no clipboard, beyond loopback.
  }
}

// The catalogue's commands, with the user's own agent in them. Only this browser learns what it is.
function offerOwnAgent(form) {
  const { command, signs, here } = form.elements;
  const endings = [...document.querySelectorAll("[data-agent]")].map((span) => [span, span.textContent]);
  const fill = () => {
    localStorage.agent = JSON.stringify({ command: command.value, signs: signs.checked });
    const [own, server] = [command.value.trim(), here?.checked ? `--url ${form.dataset.url} ` : ""];
    for (const [span, example] of endings) {
      const layer = signs.checked || span.dataset.agent === "signs" ? "--rpc " : "";
      span.textContent = server + (own ? `${layer}-- ${own}` : example);
    }
  };
  ({ command: command.value = "", signs: signs.checked = false } = JSON.parse(localStorage.agent ?? "{}"));
  form.addEventListener("input", fill);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;
  fill();
}

const viewerOf = (page) => page.getElementById("viewer")?.textContent;

// Tabs share one login. When another has signed in, this one's forms or its whole page are out of date.
function followOtherTabs() {
  const tabs = new BroadcastChannel("login");
  const tokens = () => document.querySelectorAll("[name=csrf]");
  tabs.postMessage({ viewer: viewerOf(document), csrf: tokens()[0].value });
  tabs.onmessage = ({ data }) => {
    if (data.viewer !== viewerOf(document)) return location.reload();
    for (const token of tokens()) token.value = data.csrf;
  };
}

// A click is lost if what was pressed is replaced before it is released.
let released = Promise.resolve();
document.addEventListener("pointerdown", () => {
  released = new Promise((resolve) => {
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, resolve, { once: true });
    setTimeout(resolve, RETRY_MS); // A menu that opens swallows the release.
  }).then(() => pause(CLICK_MS));
});

// The server draws everything. A region marked data-live is swapped for its newer drawing.
const drawings = new Map([...document.querySelectorAll("[data-live]")].map((r) => [r.id, r.innerHTML]));

function redraw(region, fresh) {
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  if (!fresh || fresh.innerHTML === drawings.get(region.id)) return;
  if (region.dataset.live === "when-idle" && (focused || region.dataset.touched)) return;
  drawings.set(region.id, fresh.innerHTML);
  const opened = [...region.querySelectorAll("details[open]")].map((details) => details.id);
  showLocalTimes(fresh);
  region.replaceChildren(...fresh.childNodes);
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  if (focused) document.getElementById(focused.id)?.focus({ preventScroll: true });
}

class Follower {
  #stream = null;
  #stale = false;
  #busy = false;

  // Browsers allow a host six connections, so only a tab in view holds one.
  connect() {
    this.#stream?.close();
    if (document.hidden || !main.dataset.stream) return;
    const stream = (this.#stream = new EventSource(main.dataset.stream));
    stream.onmessage = () => {
      this.#show("Live");
      this.#refresh();
    };
    stream.onerror = async () => {
      stream.close();
      this.#show("Reconnecting");
      await pause(RETRY_MS);
      if (stream !== this.#stream) return;
      this.#refresh();
      this.connect();
    };
  }

  #show(state) {
    const badge = document.getElementById("live-state");
    if (badge.textContent !== state) badge.textContent = state;
    badge.classList.toggle("pass", state === "Live");
  }

  // One fetch at a time, and a rest as long as it took, so a busy account cannot swamp the server.
  // A long run's page asks for a longer rest, which keeps it within the account's limit.
  async #refresh() {
    this.#stale = true;
    if (this.#busy) return;
    this.#busy = true;
    while (this.#stale) {
      this.#stale = false;
      const startedMs = performance.now();
      try {
        await this.#fetch();
        await pause(Math.max(performance.now() - startedMs, Number(main.dataset.restMs ?? 0)));
      } catch {
        this.#stale = true;
        await pause(RETRY_MS);
      }
    }
    this.#busy = false;
  }

  async #fetch() {
    const reply = await fetch(location.href, { headers: { Accept: "text/html" } });
    if (reply.redirected || reply.status === 404) return location.reload();
    if (!reply.ok) throw new Error(`The page answered ${reply.status}.`);
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    await released;
    const isOver = document.getElementById("until-first-run") && !fresh.getElementById("until-first-run");
    if (isOver || viewerOf(fresh) !== viewerOf(document)) return location.reload();
    for (const id of drawings.keys()) redraw(document.getElementById(id), fresh.getElementById(id));
    document.title = fresh.title;
    main.dataset.restMs = fresh.querySelector("main").dataset.restMs ?? 0;
    if (!fresh.querySelector("main").dataset.stream) {
      delete main.dataset.stream;
      this.#stream.close();
      this.#show("");
    }
  }
}

// After a form, so that reloading neither sends it again nor shows its secret again.
if (main.dataset.address) history.replaceState(null, "", main.dataset.address);
showLocalTimes(document);

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.copy) copy(button);
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) event.preventDefault();
});
document.addEventListener("change", ({ target }) => target.form?.setAttribute("data-touched", "yes"));

// Going back restores a form as it was left, but the list as it was drawn.
addEventListener("pageshow", ({ persisted }) => persisted && document.getElementById("filters")?.reset());

if (viewerOf(document)) followOtherTabs();
if (document.forms.agent) offerOwnAgent(document.forms.agent);

const follower = new Follower();
document.addEventListener("visibilitychange", () => follower.connect());
follower.connect();
