// The counts, each input's health, the playback and the events, in words.
import { byId, html, redraw, setText, urlOf } from "./dom.js";

const STALLED_SECONDS = 3;
const STATES = {
  starting: ["waiting", "Connecting"],
  down: ["bad", "No signal"],
  failed: ["bad", "Failed"],
  ended: ["over", "Ended"],
};
const PLAYBACK = {
  unpaced: ["good", "Analysing"],
  playing: ["good", "Playing", "Pause", "pause"],
  paused: ["over", "Paused", "Play", "play"],
  at_end: ["over", "At its end", "Play again", "replay"],
};
const TITLES = {
  motion_start: "Motion",
  motion_end: "Motion ended",
  cross: "Crossing",
  lighting: "Change of light",
};

const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
const rounded = (value) => `${Number(value.toPrecision(3))}`;

function duration(seconds) {
  const two = (value) => `${Math.floor(value) % 60}`.padStart(2, "0");
  const hours = Math.floor(seconds / 3600);
  return `${hours ? `${hours}:${two(seconds / 60)}` : Math.floor(seconds / 60)}:${two(seconds)}`;
}

// A colour and a word.
function stateOf({ state, live, playback, silence }) {
  if (state !== "up") return STATES[state];
  if (!live) return PLAYBACK[playback];
  return silence > STALLED_SECONDS ? ["waiting", "Stalled"] : ["good", "Live"];
}

function healthRow(input) {
  const [colour, word] = stateOf(input);
  const facts = [
    colour === "good" && input.rate && `${rounded(input.rate)} fps`,
    counted(input.frames, "frame"),
    input.live && `${input.dropped.toLocaleString()} dropped`,
    input.live && counted(input.outages, "outage"),
    input.live && input.silence > STALLED_SECONDS && `last frame ${duration(input.silence)} ago`,
    input.state === "failed" && "kinegate's messages say why",
  ];
  return html("li", { class: colour },
    html("span", { class: "name dot" }, input.name), html("span", {}, word),
    html("span", { class: "quiet" }, facts.filter(Boolean).join(" · ")));
}

export function showInputs(inputs, chosen) {
  const tab = (input, index) =>
    html("button", { class: `dot ${stateOf(input)[0]}`, "data-key": index,
                     "aria-pressed": index === chosen }, input.name);
  redraw(byId("inputs"), inputs.map(tab));
  redraw(byId("health"), inputs.map(healthRow));
  const { state } = inputs[chosen];
  byId("veil").hidden = state === "up";
  setText(byId("veil"), STATES[state]?.[1] ?? "");
}

export function showPlayback(input, setup) {
  const [, , title, command] = PLAYBACK[input.playback];
  const isAtEnd = input.playback === "at_end";
  const play = byId("play");
  byId("playback").hidden = input.live || !setup?.width;
  play.hidden = !command || (isAtEnd && !setup?.can_replay);
  play.dataset.command = command;
  setText(play, title ?? "");
  byId("close").hidden = !isAtEnd;
  const { start = 0, end = 0 } = setup ?? {};
  byId("progress").value = isAtEnd ? 1 : end > start ? (input.time - start) / (end - start) : 0;
  setText(byId("time"), duration(isAtEnd && end ? end : input.time) + (end ? ` / ${duration(end)}` : ""));
}

export function showCounts({ objects, all_objects, passages, zones, lines }) {
  const figure = ([title, count]) =>
    html("div", {}, html("dt", {}, title), html("dd", {}, count.toLocaleString()));
  const row = (kind, name, text) =>
    html("li", { class: kind }, html("span", { class: "name dot" }, name), html("span", {}, text));
  const ways = (crossings) =>
    Object.entries(crossings).map(([way, count]) => `${count.toLocaleString()} ${way}`).join(" · ");
  redraw(byId("totals"),
    Object.entries({ "In view": objects, Objects: all_objects, Passages: passages }).map(figure));
  redraw(byId("counts"), [
    ...zones.map((zone) =>
      row("zone", zone.name, `${zone.objects} inside · ${counted(zone.passages, "passage")}`)),
    ...lines.map((line) => row("line", line.name, ways(line.crossings))),
  ]);
}

// A speed's name ends in its unit, as in speed_km_h.
function speedOf(record) {
  const name = Object.keys(record).find((key) => key.startsWith("speed_") && record[key] !== null);
  return name && `${rounded(record[name])} ${name.slice("speed_".length).replace("_", "/")}`;
}

function eventRow({ id, clock, record, has_snapshot, has_clip }, index, isLive) {
  const link = (what) => ({ href: urlOf(`inputs/${index}/events/${id}/${what}`), target: "_blank" });
  const title = TITLES[record.type] ?? record.type[0].toUpperCase() + record.type.slice(1).replaceAll("_", " ");
  const when = new Date(1000 * clock);
  const isToday = when.toDateString() === new Date().toDateString();
  const facts = [
    !isLive ? duration(record.time) : isToday ? when.toLocaleTimeString() : when.toLocaleString(),
    record.direction, speedOf(record), record.duration && `${rounded(record.duration)} s`, record.path,
  ];
  const place = record.zone ?? record.line;
  return html("li", {},
    has_snapshot && html("a", link("snapshot"),
      html("img", { loading: "lazy", src: link("thumbnail").href, alt: `Snapshot: ${title}` })),
    html("div", {},
      html("p", { class: "name" }, place ? `${title}: ${place}` : title),
      html("p", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
      has_clip && html("a", link("clip"), "Clip")));
}

let rows = new Map();

// Rows that stay are left where they are, with their pictures and the focus.
export function showEvents(events, index, isLive) {
  const list = byId("events");
  const old = rows;
  rows = new Map(events.map((event) => {
    const key = [index, event.id, event.clock, event.has_clip].join();
    return [key, old.get(key) ?? eventRow(event, index, isLive)];
  }));
  for (const [key, row] of old) if (!rows.has(key)) row.remove();
  [...rows.values()].forEach((row, i) => row.isConnected || list.insertBefore(row, list.children[i] ?? null));
}
