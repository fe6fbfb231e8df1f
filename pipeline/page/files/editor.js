// Drawing and dragging shapes on the picture, with a mouse, a finger or the keyboard.
// Points are in the frame's pixels. The SVG is in the screen's, so that its marks keep their size.
import { byId, focusOn, redraw, setText, svg } from "./dom.js";
import { KINDS, cornersOf, isArea } from "./shapes.js";

const REACH = matchMedia("(pointer: coarse)").matches ? 20 : 11; // Around a corner.
const LEAST_DRAG = 6; // Less is a click.
const LONGEST_LABEL = 16;
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const AREA_HINT = "Drag a rectangle, or click each corner and then the first one again.";
const HINTS = {
  move: "Drag a shape or its points. A small dot adds a corner. Arrow keys move a point.",
  zone: `A zone counts what moves in it. ${AREA_HINT}`,
  line: "A line counts what crosses it. Drag from one end to the other.",
  ignore: `Motion here is ignored. ${AREA_HINT}`,
  ground: "For real speeds, click four points on flat ground, and type their places under Shapes.",
};

const surface = byId("drawing");
let drawing, frame, counts;
let tool = "move";
let draft = []; // The corners so far of a new shape.
let hover; // Where its next one would be.
let gesture; // Of the pointer that is down.

// ---- Between the frame and the screen ----

function toScreen([x, y]) {
  const { width, height } = surface.getBoundingClientRect();
  return [((x + 0.5) * width) / frame.width, ((y + 0.5) * height) / frame.height];
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function pointOf(event) {
  const box = surface.getBoundingClientRect();
  const along = (share, size) => clamp(Math.round(share * size - 0.5), 0, size);
  return [along((event.clientX - box.left) / box.width, frame.width),
          along((event.clientY - box.top) / box.height, frame.height)];
}

function gap(first, second) {
  const [[x1, y1], [x2, y2]] = [first, second].map(toScreen);
  return Math.hypot(x2 - x1, y2 - y1);
}

const middle = ([x1, y1], [x2, y2]) => [Math.round((x1 + x2) / 2), Math.round((y1 + y2) / 2)];

// As far as they can go without leaving the frame any further.
function moved(points, by) {
  const [dx, dy] = [frame.width, frame.height].map((size, axis) => {
    const values = points.map((point) => point[axis]);
    return clamp(by[axis], Math.min(0, -Math.min(...values)), Math.max(0, size - Math.max(...values)));
  });
  return points.map(([x, y]) => [x + dx, y + dy].map((value) => +value.toFixed(4)));
}

// ---- Showing ----

function handle(point, radius, attributes) {
  const [cx, cy] = toScreen(point);
  return svg("g", attributes,
    svg("circle", { class: "reach", cx, cy, r: REACH }),
    svg("circle", { class: "knob", cx, cy, r: radius }));
}

function label(point, text) {
  const [x, y] = toScreen(point);
  const isOnRight = x > surface.getBoundingClientRect().width * 0.6;
  return svg("text", { x: x + (isOnRight ? -9 : 9), y: y < 26 ? y + 20 : y - 9,
                       "text-anchor": isOnRight ? "end" : "start" }, text);
}

function outline(points, isClosed) {
  const attributes = { points: points.map(toScreen).join(" ") };
  return ["shadow", "outline", "grip"].map((name) =>
    svg(isClosed ? "polygon" : "polyline", { class: name, ...attributes }));
}

// What the run has counted there, if the shape is still as the run has it.
function countOf(shape) {
  const isOwn = frame.shapes.some((own) =>
    own.kind === shape.kind && own.name === shape.name && `${own.points}` === `${shape.points}`);
  return isOwn && counts?.[`${shape.kind}s`]?.find((count) => count.name === shape.name);
}

function labels(shape, corners) {
  if (shape.places) return corners.map((point, i) => label(point, `${i + 1}`));
  const top = corners.reduce((best, point) => (point[1] < best[1] ? point : best));
  const letters = [...shape.name];
  const isLong = letters.length > LONGEST_LABEL;
  return [label(top, isLong ? `${letters.slice(0, LONGEST_LABEL).join("")}…` : shape.name)];
}

function shapeMarks(shape, index) {
  const corners = cornersOf(shape);
  const isChosen = index === drawing.chosen;
  const corner = (point, i) =>
    handle(point, isChosen ? 6 : 4, {
      class: isChosen && i === drawing.corner ? "corner current" : "corner",
      "data-corner": i, "data-key": `${index}-${i}`, tabindex: 0, role: "application",
      "aria-label": `${KINDS[shape.kind].title} ${shape.name ?? ""}, point ${i + 1}, at ${point}`,
    });
  const between = (point, i) => {
    const next = corners[(i + 1) % corners.length];
    return gap(point, next) > 4 * REACH &&
      handle(middle(point, next), 3.5, { class: "between", "data-after": i });
  };
  const classes = [shape.kind, isChosen && "chosen", countOf(shape)?.active && "active"];
  return svg("g", { class: classes.filter(Boolean).join(" "), "data-shape": index },
    ...outline(corners, shape.kind !== "line"),
    ...(isChosen && isArea(shape.kind) ? corners.map(between) : []),
    ...corners.map(corner), ...labels(shape, corners));
}

function draftMarks() {
  const isDragged = gesture?.isDrag && !draft.length;
  const points = isDragged ? cornersOf({ kind: tool, points: [gesture.start, hover] })
                           : [...draft, ...(draft.length && hover ? [hover] : [])];
  return svg("g", { class: tool }, ...outline(points, isArea(tool)),
    ...draft.map((point) => handle(point, 5, {})));
}

function show() {
  const isArmed = tool !== "move";
  for (const button of byId("tools").children) {
    button.setAttribute("aria-pressed", button.dataset.tool === tool);
    button.disabled = !frame;
  }
  setText(byId("hint"), HINTS[tool]);
  byId("finish").hidden = !canFinish();
  byId("remove-corner").hidden = !drawing.canRemoveCorner;
  byId("undo").disabled = !drawing.canUndo && !draft.length;
  surface.classList.toggle("armed", isArmed);
  const marks = frame ? drawing.shapes.map(shapeMarks) : [];
  redraw(surface, frame && isArmed ? [...marks, draftMarks()] : marks);
}

// A touch whose element is replaced before its touchstart would scroll the page.
let isDue = false;
function showSoon() {
  if (isDue || !drawing) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    show();
  });
}

// `setup` has the frame's size once the input has answered.
export function edit(newDrawing, setup, newCounts) {
  if (newDrawing !== drawing) arm("move");
  [drawing, frame, counts] = [newDrawing, setup?.width ? setup : undefined, newCounts];
  showSoon();
}

// ---- New shapes ----

function arm(newTool) {
  [tool, draft, hover, gesture] = [newTool, [], undefined, undefined];
  showSoon();
}

const canFinish = () => isArea(tool) && draft.length >= KINDS[tool].fewest;

function finish(points) {
  const kind = tool;
  drawing.add(kind, points);
  arm(kind === "ground" && drawing.shape.points.length < 4 ? kind : "move");
}

function placeCorner(point) {
  const isBack = draft.length && [draft[0], draft.at(-1)].some((end) => gap(end, point) < REACH);
  if (!isBack) draft.push(point);
  if (isArea(tool) ? isBack && canFinish() : draft.length === KINDS[tool].fewest) finish(draft);
}

// With no pointer to draw with, a shape appears in the middle, and the arrow keys move its points.
function addForKeyboard(kind) {
  const at = (x, y) => [Math.round(x * frame.width), Math.round(y * frame.height)];
  const square = cornersOf({ kind: "zone", points: [at(0.35, 0.35), at(0.65, 0.65)] });
  const hasGround = kind === "ground" && drawing.shapes.some((shape) => shape.places);
  drawing.add(kind, kind === "line" ? [at(0.5, 0.25), at(0.5, 0.75)] : hasGround ? [at(0.5, 0.5)] : square);
  arm("move");
  show();
  focusOn(surface, `${drawing.chosen}-${hasGround ? drawing.shape.points.length - 1 : 0}`);
}

// ---- The pointer ----

function grab(target) {
  const { shape: index } = target.closest("[data-shape]")?.dataset ?? {};
  const { corner, after } = target.closest("[data-corner], [data-after]")?.dataset ?? {};
  drawing.choose(Number(index ?? -1), after ? Number(after) + 1 : Number(corner ?? -1));
  if (!after) return;
  const corners = [...cornersOf(drawing.shape)];
  corners.splice(drawing.corner, 0, middle(corners[after], corners[drawing.corner % corners.length]));
  drawing.shape.points = corners;
}

// The chosen corner, or else the whole shape.
function moveChosen(points, by) {
  const { shape, corner } = drawing;
  shape.points = corner < 0 ? moved(points, by)
    : cornersOf({ ...shape, points }).map((point, i) => (i === corner ? moved([point], by)[0] : point));
}

surface.addEventListener("pointerdown", (event) => {
  if (!frame || !event.isPrimary || event.button) return;
  event.preventDefault();
  document.activeElement.blur();
  if (tool === "move") grab(event.target);
  gesture = { start: (hover = pointOf(event)), points: drawing.shape?.points };
  surface.setPointerCapture(event.pointerId);
});

// A finger that is on no shape scrolls the page.
surface.addEventListener("touchstart", (event) => {
  if (tool !== "move" || drawing?.shape) event.preventDefault();
}, { passive: false });

surface.addEventListener("pointermove", (event) => {
  if (!frame || !event.isPrimary) return;
  hover = pointOf(event);
  if (gesture) gesture.isDrag ||= gap(gesture.start, hover) >= LEAST_DRAG;
  if (gesture?.isDrag && tool === "move" && drawing.shape)
    moveChosen(gesture.points, hover.map((value, axis) => value - gesture.start[axis]));
  if (gesture || draft.length) showSoon();
});

surface.addEventListener("pointerup", (event) => {
  if (!gesture || !event.isPrimary) return;
  const { start, isDrag } = gesture;
  const end = pointOf(event);
  gesture = undefined;
  if (tool === "move") drawing.commit();
  else if (!isDrag || draft.length || tool === "ground") placeCorner(end);
  else finish(cornersOf({ kind: tool, points: [start, end] }));
  showSoon();
});

surface.addEventListener("pointercancel", () => {
  gesture = undefined;
  drawing.abandon();
});

// ---- Buttons and keys ----

function undo() {
  if (!draft.pop()) drawing.undo();
  showSoon();
}

surface.addEventListener("focusin", ({ target }) => {
  const key = target.dataset.key?.split("-").map(Number);
  if (key && `${key}` !== `${[drawing.chosen, drawing.corner]}`) drawing.choose(...key);
});

// Gives whether it has used the key.
function press({ key, shiftKey, ctrlKey, metaKey, target }) {
  const isOnShape = drawing.shape && (target === document.body || surface.contains(target));
  if (key === "z" && (ctrlKey || metaKey)) {
    undo();
  } else if (key === "Escape") {
    arm("move");
    drawing.abandon();
  } else if (key === "Enter" && canFinish()) {
    finish(draft);
  } else if (isOnShape && key in STEPS) {
    moveChosen(drawing.shape.points, STEPS[key].map((step) => step * (shiftKey ? 10 : 1)));
    drawing.commit();
  } else if (isOnShape && (key === "Delete" || key === "Backspace")) {
    if (drawing.canRemoveCorner) drawing.removeCorner();
    else drawing.remove(drawing.chosen);
  } else {
    return false;
  }
  return true;
}

document.addEventListener("keydown", (event) => {
  if (frame && !event.target.matches("input, textarea") && press(event)) event.preventDefault();
});

byId("tools").addEventListener("click", ({ target, detail: clicks }) => {
  const { tool: kind } = target.dataset;
  if (!kind) return;
  drawing.choose(-1);
  if (!clicks && kind in KINDS) addForKeyboard(kind);
  else arm(kind);
});
byId("finish").addEventListener("click", () => finish(draft));
byId("remove-corner").addEventListener("click", () => drawing.removeCorner());
byId("undo").addEventListener("click", undo);
new ResizeObserver(showSoon).observe(surface);
