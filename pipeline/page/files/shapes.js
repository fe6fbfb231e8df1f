// One input's shapes, with their history, and the list that names them.
// A shape is {kind, name, points: [[x, y], ...]}. The ground has `places` and a `unit`, and no name.
import { byId, html, redraw } from "./dom.js";

export const KINDS = {
  zone: { title: "Zone", fewest: 3 },
  line: { title: "Line", fewest: 2 },
  ignore: { title: "Ignore", fewest: 3 },
  ground: { title: "Ground", fewest: 1 },
};

export const isArea = (kind) => kind === "zone" || kind === "ignore";

// An area of two points is a rectangle.
export function cornersOf({ kind, points }) {
  if (!isArea(kind) || points.length !== 2) return points;
  const [[left, top], [right, bottom]] = points;
  return [[left, top], [right, top], [right, bottom], [left, bottom]];
}

export class Drawing {
  shapes = [];
  chosen = -1; // A shape,
  corner = -1; // and one of its corners.
  #own = "[]";
  #history = ["[]"];

  constructor(onChange) {
    this.onChange = onChange;
  }

  get shape() { return this.shapes[this.chosen]; }
  get isChanged() { return JSON.stringify(this.shapes) !== this.#own; }
  get canUndo() { return this.#history.length > 1; }

  // Edits outlast a restart of the run, unless that has other shapes.
  takeOwn(shapes) {
    const text = JSON.stringify(shapes);
    if (text === this.#own) return;
    if (!this.canUndo) this.#history = [text];
    this.#own = text;
    this.reset();
  }

  choose(chosen, corner = -1) {
    Object.assign(this, { chosen, corner });
    this.onChange();
  }

  // Ends one step that can be undone.
  commit() {
    const text = JSON.stringify(this.shapes);
    if (text !== this.#history.at(-1)) this.#history.push(text);
    this.onChange();
  }

  #restore(text) {
    this.shapes = JSON.parse(text);
    this.chosen = this.corner = -1;
    this.commit();
  }

  reset() { this.#restore(this.#own); }
  abandon() { this.#restore(this.#history.at(-1)); }

  undo() {
    if (this.canUndo) this.#history.pop();
    this.abandon();
  }

  #freeName(kind) {
    for (let number = 1; ; number++)
      if (!this.shapes.some((shape) => shape.name === kind + number)) return kind + number;
  }

  // There is only one ground, and it gains the points.
  add(kind, points) {
    this.chosen = kind === "ground" ? this.shapes.findIndex((shape) => shape.kind === kind) : -1;
    if (this.chosen < 0) {
      const own = kind === "ground" ? { places: [], unit: "m" } : { name: this.#freeName(kind) };
      this.chosen = this.shapes.push({ kind, points: [], ...own }) - 1;
    }
    this.corner = -1;
    this.setPoints(this.shape, [...this.shape.points, ...points]);
  }

  setPoints(shape, points) {
    shape.points = points;
    if (shape.places) shape.places = points.map((_, i) => shape.places[i] ?? [null, null]);
    this.commit();
  }

  remove(index) {
    this.shapes.splice(index, 1);
    this.chosen = this.corner = -1;
    this.commit();
  }

  get canRemoveCorner() {
    return this.corner >= 0 && cornersOf(this.shape).length > KINDS[this.shape.kind].fewest;
  }

  removeCorner() {
    const { shape, corner } = this;
    shape.places?.splice(corner, 1);
    this.corner = Math.max(corner - 1, 0);
    this.setPoints(shape, cornersOf(shape).filter((_, i) => i !== corner));
  }
}

// ---- The list ----

const NUMBER = String.raw`-?\d+(\.\d+)?`;
const POINT = String.raw`${NUMBER}\s*,\s*${NUMBER}`;
const POINTS = String.raw`\s*${POINT}([\s,]+${POINT})*\s*`;

function readPoints(text) {
  const numbers = text.trim().split(/[\s,]+/).map(Number);
  return numbers.flatMap((x, i) => (i % 2 ? [] : [[x, numbers[i + 1]]]));
}

let current; // The drawing that is listed.

// The list is rebuilt only if its shapes have changed in number or kind, so that typing, and a
// click that ends it, are never interrupted. So a field finds its shape by its place.
function field(index, key, attributes, store) {
  return html("input", {
    ...attributes,
    "data-key": `${index}-${key}`,
    spellcheck: false,
    autocapitalize: "off",
    required: "",
    change: ({ target }) => {
      store(current.shapes[index], target);
      current.commit();
    },
  });
}

function placeRow(index, point) {
  const axis = (letter, i) =>
    field(index, `${letter}${point}`,
      { type: "number", step: "any", placeholder: letter,
        "aria-label": `Point ${point + 1} on the ground, ${letter}` },
      (shape, input) => (shape.places[point][i] = input.value ? input.valueAsNumber : null));
  return html("li", {}, `${point + 1} is at`, ...["x", "y"].map(axis));
}

function row({ kind, places }, index) {
  const { title } = KINDS[kind];
  const word = places ? "unit" : "name";
  const choose = () => current.chosen === index || current.choose(index);
  return html("li", { class: kind, focusin: choose },
    html("span", { class: "dot" }, title),
    field(index, "word", { "aria-label": `${title} ${word}`, placeholder: word },
      (shape, input) => (shape[word] = input.value.trim())),
    field(index, "points", { class: "points", pattern: POINTS, "aria-label": `${title} pixels` },
      (shape, input) => input.validity.valid && current.setPoints(shape, readPoints(input.value))),
    html("button", { "aria-label": `Delete this ${kind}`, click: () => current.remove(index) },
      "Delete"),
    places && html("ol", { class: "places" }, ...places.map((_, i) => placeRow(index, i))));
}

function valuesOf(shape) {
  const places = (shape.places ?? []).flat().map((value) => value ?? "");
  return [shape.name ?? shape.unit, shape.points.join("  "), ...places].map(String);
}

const shownValues = new WeakMap();
let layout;

export function showList(drawing) {
  current = drawing;
  const list = byId("shapes");
  const wanted = drawing.shapes.map((shape) => shape.kind + shape.places?.length).join();
  if (wanted !== layout) redraw(list, drawing.shapes.map(row));
  layout = wanted;
  drawing.shapes.forEach((shape, index) => {
    const item = list.children[index];
    const values = valuesOf(shape);
    item.classList.toggle("chosen", index === drawing.chosen);
    item.querySelectorAll("input").forEach((input, i) => {
      const isTyped = input === document.activeElement && shownValues.get(input) === values[i];
      if (!isTyped) input.value = values[i];
      shownValues.set(input, values[i]);
    });
  });
}
