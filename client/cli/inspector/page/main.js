// Puts the page together. Each part polls for its own data, and any change redraws every part.

import { Actions } from "./actions.js";
import { takeKeyFromAddress } from "./api.js";
import { Caller } from "./caller.js";
import { Commands } from "./commands.js";
import { byId } from "./dom.js";
import { FilterForm } from "./filter_form.js";
import { showDefinitions, showFigures, showVersions } from "./fleet_panel.js";
import { Fleets } from "./fleets.js";
import { History } from "./history.js";
import { HistoryList } from "./history_list.js";
import { InstanceList } from "./instance_list.js";
import { InstancePanel } from "./instance_panel.js";
import { amend, go, route } from "./route.js";
import { Stage } from "./stage.js";

/** @typedef {import("./types.js").Fleet} Fleet */

let renderPending = false;
/** The version that was last drawn for want of a chosen one. */
let usual = { name: "", version: 0 };
let lastRoute = route();
const caller = new Caller(renderSoon);
const fleets = new Fleets(renderSoon);
const stage = new Stage(renderSoon);
const history = new History(renderSoon);
const historyList = new HistoryList(history, renderSoon);
const panel = new InstancePanel(history, renderSoon);
const actions = new Actions(new Commands((instance) => panel.update(instance), renderSoon));
const form = new FilterForm();
const list = new InstanceList();

function renderSoon() {
  if (!renderPending) requestAnimationFrame(render);
  renderPending = true;
}

function render() {
  renderPending = false;
  const instance = panel.instance;
  // A deleted instance is known only from its history.
  const subject = instance ?? history.place().current;
  settleDefinition(subject?.definition);
  const { definition, version: chosen, instance: id, at } = route();
  fleets.follow(definition);
  const fleet = fleets.byName?.get(definition);
  const version = subject?.version ?? (Number(chosen) || usualVersion(fleet));
  // Until an instance is read, and the figures say where to open, the stage stays as it is.
  if (fleets.isLoaded && (!id || panel.isLoaded)) stage.want(definition, version);
  const machine = stage.tree?.machine;
  const isOnStage = machine?.name === definition && machine.version === version;

  document.title = [id, definition, "statehive"].filter(Boolean).join(" · ");
  document.body.classList.toggle("has-instance", Boolean(id));
  showDefinitions(fleets.byName);
  showVersions(fleet, machine?.version ?? version, stage.rollout);
  showFigures(fleet);
  panel.render(fleets.now());
  actions.render(at ? undefined : instance, isOnStage ? machine.events : [], caller.mayWrite);
  historyList.render();
  form.render(machine?.states.map((state) => state.path) ?? [], [...(fleet?.byTag.keys() ?? [])]);
  stage.render(fleet, isOnStage ? instance : undefined, history);
}

/**
 * Puts the open instance's definition in the address, or for want of any the fullest.
 * @param {string | undefined} ofInstance
 */
function settleDefinition(ofInstance) {
  const { definition, instance } = route();
  const fullest = [...(fleets.byName?.values() ?? [])].sort((a, b) => b.total - a.total)[0];
  const due = ofInstance || definition || (instance ? "" : fullest?.name);
  const itsOwnFilters = { version: "", state: "", tag: "", where: "" };
  if (due && due !== definition) amend({ definition: due, ...(definition && itsOwnFilters) });
}

/**
 * The version with most instances, or 0 for the stable one. It stays until it has none left, so that
 * the diagram does not flip between two versions that are about as full.
 * @param {Fleet | undefined} fleet
 */
function usualVersion(fleet) {
  if (!fleet?.total) return 0;
  const kept = fleet.versions.find((one) => one.version === usual.version && one.total > 0);
  const fullest = [...fleet.versions].sort((a, b) => a.total - b.total).at(-1);
  if (fleet.name !== usual.name || !kept)
    usual = { name: fleet.name, version: fullest?.version ?? 0 };
  return usual.version;
}

function followRoute() {
  takeKeyFromAddress();
  list.followRoute();
  historyList.followRoute();
  panel.follow(route().instance);
  actions.follow(route().instance);
  render();
  scrollToWhatChanged();
}

/** On a narrow screen the parts lie below one another, so a link's effect may be out of view. */
function scrollToWhatChanged() {
  const [before, now] = [lastRoute, (lastRoute = route())];
  const changed = (/** @type {(keyof typeof now)[]} */ ...fields) =>
    fields.some((field) => before[field] !== now[field]);
  if (changed("instance", "at")) scrollTo(0, 0);
  else if (changed("status", "tag", "parent")) byId("filter").scrollIntoView({ block: "nearest" });
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
  if (event.target instanceof HTMLInputElement && event.target.type !== "checkbox") return;
  if (event.metaKey || (event.ctrlKey && !event.altKey)) return;
  if (event.key === "/") {
    event.preventDefault();
    byId("filter-id").focus();
  } else if (event.key === "[") {
    historyList.stepBack();
  } else if (event.key === "]") {
    historyList.stepOn();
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
caller.poll.restart();
