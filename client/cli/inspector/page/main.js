// Puts the page together. Each part polls for its own data, and any change redraws every part.

import { takeKeyFromAddress } from "./api.js";
import { byId } from "./dom.js";
import { Fleets } from "./fleets.js";
import { InstanceList } from "./instance_list.js";
import { InstancePanel } from "./instance_panel.js";
import { amend, go, route } from "./route.js";
import { Stage } from "./stage.js";

let renderPending = false;
const fleets = new Fleets(renderSoon);
const stage = new Stage(renderSoon);
const panel = new InstancePanel(renderSoon);
const list = new InstanceList();

function renderSoon() {
  if (!renderPending) requestAnimationFrame(render);
  renderPending = true;
}

function render() {
  renderPending = false;
  const { definition, instance: id } = route();
  const instance = panel.instance;
  const fullest = [...(fleets.byName?.values() ?? [])].sort((a, b) => b.total - a.total)[0];
  const due = instance?.definition || definition || (id ? "" : fullest?.name);
  if (due && due !== definition)
    amend({ definition: due, ...(definition && { state: "", tag: "" }) });

  const fleet = fleets.byName?.get(definition);
  document.title = [id, definition, "statehive"].filter(Boolean).join(" · ");
  stage.want(definition, instance?.definition === definition ? instance.version : 0);
  stage.render(fleet, instance, panel.history.lastMove());
  fleets.render();
  panel.render(stage.machine?.events ?? [], fleets.now());
  const paths = stage.machine?.states.map((state) => state.path) ?? [];
  list.suggest(paths, [...(fleet?.byTag.keys() ?? [])]);
}

function followRoute() {
  takeKeyFromAddress();
  list.followRoute();
  panel.follow(route().instance);
  renderSoon();
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
  if (event.target instanceof HTMLInputElement && event.target.type !== "checkbox") return;
  if (event.key === "/") {
    event.preventDefault();
    byId("filter-id").focus();
  } else if (event.key === "Escape" && route().instance) {
    const row = byId("instances").querySelector("a[tabindex='0']");
    go({ instance: "" });
    if (row instanceof HTMLElement) row.focus();
  }
}

/** The page follows the system's theme until the user picks the other one. */
function setUpTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (localStorage.getItem("dark") ?? `${system.matches}`) === "true";
  const apply = () => document.documentElement.classList.toggle("dark", isDark());
  byId("theme").onclick = () => {
    if (isDark() === system.matches) localStorage.setItem("dark", `${!system.matches}`);
    else localStorage.removeItem("dark");
    apply();
  };
  system.onchange = apply;
  apply();
}

setUpTheme();
addEventListener("hashchange", followRoute);
addEventListener("keydown", onShortcut);
followRoute();
fleets.poll.restart();
