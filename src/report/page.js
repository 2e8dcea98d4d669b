// Draws the report from the data that html.c wrote. Names reach the page only as text nodes, never as markup.
"use strict";

const tape = JSON.parse(document.getElementById("data").textContent);
const WIDTH = 1000;
const MOST_NODES = 80; // of each kind, in the graph
const MOST_ROWS = 50;
const MOST_CURVES = 32;
const COLOURS = ["#2f7bdb", "#e8821e", "#2ca05a", "#a463d6", "#17a5b5", "#d6579b", "#9a9420", "#8c6a55"];

// ---- Elements and words

function fill(parent, element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return parent.appendChild(element);
}

const add = (parent, tag, attributes = {}, ...children) =>
  fill(parent, document.createElement(tag), attributes, children);
const draw = (parent, tag, attributes = {}, ...children) =>
  fill(parent, document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const section = (id) => document.getElementById(id);
const note = (parent, text) => add(parent, "p", { class: "note" }, text);
const sum = (items, key) => items.reduce((total, item) => total + item[key], 0);
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const clamp = (number, low, high) => Math.max(low, Math.min(number, high));
const count = (number) => number.toLocaleString("en-US");
const times = (number) => (number > 1 ? ` ×${count(number)}` : "");
const short = (number) => (number ? number.toPrecision(3) : String(number));
const clipped = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);
const place = (step) => (step.file ? `${step.file.split("/").pop()}:${step.line}` : "");

function scaled(number, base, units) {
  if (!number) return "–";
  const power = Math.min(Math.floor(Math.log(number) / Math.log(base)), units.length - 1);
  return `${Number((number / base ** power).toPrecision(3))} ${units[power]}`;
}

const duration = (nanoseconds) => scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);
const bytes = (number) => scaled(number, 1024, ["B", "KiB", "MiB", "GiB"]);

// `describe` gets the pointer's place as fractions of the element's width and height.
function explain(element, describe) {
  const tip = section("tip");
  element.addEventListener("pointermove", (event) => {
    const box = element.getBoundingClientRect();
    tip.textContent = describe((event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
    tip.hidden = !tip.textContent;
    tip.style.left = `${clamp(event.clientX + 14, 0, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${clamp(event.clientY + 14, 0, innerHeight - tip.offsetHeight - 4)}px`;
  });
  element.addEventListener("pointerleave", () => (tip.hidden = true));
}

// Arrays borrow the names of parameters, so several may have one. So do the copies that stage a view for a kernel.
function label() {
  const uses = new Map();
  for (const array of tape.arrays) {
    const name = array.isOnlyCopied ? `${array.isWritten ? "copy" : "source"} of ${array.name}` : array.name;
    uses.set(name, (uses.get(name) ?? 0) + 1);
    array.label = name + (uses.get(name) > 1 ? ` (${uses.get(name)})` : "");
  }
  for (const step of tape.steps)
    step.label = step.isCopy && step.name !== "wf_copy" ? `copy for ${step.name}` : step.name;
}

function showTotals() {
  const totals = {
    Launches: count(tape.launchCount),
    Steps: count(tape.stepCount),
    Arrays: count(sum(tape.arrays, "count")),
    Forward: duration(sum(tape.steps, "forward")),
    Backward: duration(sum(tape.steps, "backward")),
    Saved: bytes(tape.saved),
  };
  for (const [name, value] of Object.entries(totals)) {
    const pair = add(section("totals"), "div");
    add(pair, "dt", {}, name);
    add(pair, "dd", {}, value);
  }
  section("error").textContent = tape.error;
  section("error").hidden = !tape.error;
}

// ---- Adjoint norms

const PLOT = { left: 56, right: WIDTH - 28, top: 22, bottom: 290, height: 326 };
const lastStep = Math.max(tape.stepCount - 1, 1);
const plotX = (step) => PLOT.left + ((PLOT.right - PLOT.left) * step) / lastStep;
const isPlotted = (point) => point.norm > 0 && Number.isFinite(point.norm);

function findCurves() {
  const curves = tape.arrays.map((array) => ({ array, points: [] }));
  for (const [array, step, launch, isNonFinite, norm] of tape.norms)
    curves[array].points.push({ step, launch, isNonFinite, norm: Number(norm) });
  const isBad = (curve) => curve.points.some((point) => point.isNonFinite);
  return curves
    .filter((curve) => curve.points.length)
    .sort((a, b) => isBad(b) - isBad(a) || b.points.length - a.points.length)
    .map((curve, k) => ({ ...curve, colour: COLOURS[k % COLOURS.length], isShown: k < COLOURS.length }));
}

function ticks(low, high, most) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10((high - low) / most)));
  const gap = power * [1, 2, 5, 10].find((factor) => (high - low) / (power * factor) <= most);
  const first = Math.ceil(low / gap) * gap;
  return Array.from({ length: Math.floor((high - first) / gap) + 1 }, (_, k) => first + k * gap);
}

function drawPlot(svg, curves) {
  const powers = curves.flatMap((curve) => curve.points.filter(isPlotted).map((point) => Math.log10(point.norm)));
  const low = powers.length ? Math.floor(-largest(powers.map((power) => -power))) : 0;
  const high = Math.max(Math.ceil(largest(powers)), low + 1);
  const plotY = (power) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * (power - low)) / (high - low);
  const caption = (x, y, anchor, text) => draw(svg, "text", { class: "small", x, y, "text-anchor": anchor }, text);
  svg.replaceChildren();
  for (const power of ticks(low, high, 8)) {
    draw(svg, "path", { class: "grid", d: `M${PLOT.left} ${plotY(power)}H${PLOT.right}` });
    caption(PLOT.left - 8, plotY(power) + 4, "end", `1e${power}`);
  }
  for (const step of ticks(0, lastStep, 8)) caption(plotX(step), PLOT.bottom + 16, "middle", count(step));
  caption(WIDTH / 2, PLOT.height - 4, "middle", "step of the tape");
  for (const { points, colour } of curves) {
    const places = points.filter(isPlotted).map((point) => `${plotX(point.step)} ${plotY(Math.log10(point.norm))}`);
    if (places.length) draw(svg, "path", { class: "curve", stroke: colour, d: `M${places.join("L")}` });
    if (places.length && places.length < 40)
      draw(svg, "path", { class: "curve dots", stroke: colour, d: `M${places.join("h0M")}h0` });
    const marks = points.filter((point) => point.isNonFinite).map((point) => `M${plotX(point.step) - 2} 4h4v10h-4z`);
    if (marks.length) draw(svg, "path", { class: "non-finite", d: marks.join("") });
  }
}

function describeStep(curves, across) {
  const step = ((across * WIDTH - PLOT.left) / (PLOT.right - PLOT.left)) * lastStep;
  const lines = curves.map(({ array, points }) => {
    const point = points.reduce((a, b) => (Math.abs(b.step - step) < Math.abs(a.step - step) ? b : a));
    const norm = point.isNonFinite ? "not finite" : short(point.norm);
    return `${clipped(array.label, 60)}: ${norm} at step ${count(point.step)}, launch ${count(point.launch)}`;
  });
  return lines.join("\n");
}

function showNorms() {
  const parent = section("norms"), all = findCurves(), curves = all.slice(0, MOST_CURVES);
  if (!curves.length) {
    parent.lastElementChild.textContent = "They come from wf_backward or wf_vjp, on a tape that is measured.";
    return;
  }
  const spoiled = tape.norms.filter((norm) => norm[3]).sort((a, b) => b[1] - a[1])[0];
  if (spoiled)
    add(parent, "p", { class: "bad" }, `The first adjoint that is not finite is that of ` +
      `${tape.arrays[spoiled[0]].label}, at step ${count(spoiled[1])}, launch ${count(spoiled[2])}. ` +
      `Red marks show such steps.`);
  const svg = draw(parent, "svg", { viewBox: `0 0 ${WIDTH} ${PLOT.height}`, role: "img", "aria-label": "Norms" });
  const shown = () => curves.filter((curve) => curve.isShown);
  const legend = add(parent, "div", { class: "legend" });
  for (const curve of curves) {
    const item = add(legend, "label", { style: `border-color: ${curve.colour}` });
    const box = add(item, "input", { type: "checkbox" });
    item.append(clipped(curve.array.label, 60));
    box.checked = curve.isShown;
    box.addEventListener("change", () => {
      curve.isShown = box.checked;
      drawPlot(svg, shown());
    });
  }
  if (all.length > curves.length) note(parent, `${count(all.length - curves.length)} more arrays are left out.`);
  drawPlot(svg, shown());
  explain(svg, (across) => describeStep(shown(), across));
}

// ---- The Jacobian

const WHITE = [255, 255, 255], BLUE = [38, 103, 201], ORANGE = [214, 110, 10], RED = [190, 20, 30];
const VERDICTS = { agrees: "Agrees.", kink: "There is a kink.", rounding: "Rounding hides the answer.", wrong: "Wrong." };

const tint = (colour, part) =>
  Number.isNaN(part) ? "black" : `rgb(${colour.map((c) => Math.round(255 + (c - 255) * clamp(part, 0, 1)))})`;
const describeCell = ([row, column, adjoint, difference, error]) =>
  `row ${row}, column ${column}: ${adjoint} by adjoints, ${difference} by differences, a relative error of ${error}`;

function drawMap(parent, title, scale, colourOf) {
  const { cells, cellRows, cellColumns } = tape.jacobian;
  const figure = add(parent, "figure");
  add(figure, "figcaption", { class: "note" }, title);
  const canvas = add(figure, "canvas", { width: cellColumns, height: cellRows });
  const side = Math.min(40, 480 / Math.max(cellRows, cellColumns));
  canvas.style.width = `${Math.max(side * cellColumns, 24)}px`;
  canvas.style.height = `${Math.max(side * cellRows, 24)}px`;
  const context = canvas.getContext("2d");
  cells.forEach((cell, k) => {
    context.fillStyle = colourOf(cell);
    context.fillRect(k % cellColumns, Math.floor(k / cellColumns), 1, 1);
  });
  const key = add(figure, "div", { class: "scale" }, scale.low);
  add(key, "span", { style: `background: linear-gradient(to right, ${scale.colours.map((c) => `rgb(${c})`)})` });
  key.append(scale.high);
  const index = (part, extent) => clamp(Math.floor(part * extent), 0, extent - 1);
  explain(canvas, (x, y) => describeCell(cells[index(y, cellRows) * cellColumns + index(x, cellColumns)]));
}

function showJacobian() {
  const jacobian = tape.jacobian, parent = section("jacobian");
  if (!jacobian?.cells.length) return;
  parent.hidden = false;
  const cells = (jacobian.cells = jacobian.cells.map((cell) => cell.map(Number)));
  const worst = cells.reduce((a, b) => (b[4] > a[4] ? b : a)), agrees = jacobian.verdict === "agrees";
  const line = add(parent, "p");
  add(line, "strong", { class: agrees ? "good" : "bad" }, VERDICTS[jacobian.verdict]);
  line.append(` The worst entry is ${describeCell(worst)}.`);
  const isCoarse = jacobian.rows > jacobian.cellRows || jacobian.columns > jacobian.cellColumns;
  note(parent, `${count(jacobian.rows)} rows for ${jacobian.output}, and ${count(jacobian.columns)} columns for ` +
    `${jacobian.input}.${isCoarse ? " Each cell shows the worst entry of its block." : ""}`);
  const maps = add(parent, "div", { class: "maps" });
  const most = Math.max(largest(cells.map((cell) => Math.abs(cell[3])).filter(Number.isFinite)), 0) || 1;
  drawMap(maps, "Entries, by differences", { low: short(-most), high: short(most), colours: [BLUE, WHITE, ORANGE] },
    (cell) => tint(cell[3] < 0 ? BLUE : ORANGE, Math.abs(cell[3]) / most));
  // The scale ends at the worst error only if that is a fault, so that rounding stays pale.
  const top = agrees || !(worst[4] > 0) ? 0 : Math.ceil(Math.log10(Math.min(worst[4], 1))), span = agrees ? 8 : 4;
  drawMap(maps, "Relative error of the adjoints", { low: `1e${top - span}`, high: `1e${top}`, colours: [WHITE, RED] },
    (cell) => tint(RED, (Math.log10(cell[4]) - top + span) / span));
}

// ---- Time and saved bytes

const COLUMNS = [
  { key: "name", title: "Kernel or step" },
  { key: "count", title: "Runs", format: count },
  { key: "forward", title: "Forward", format: duration, hasBar: true },
  { key: "backward", title: "Backward", format: duration, hasBar: true },
  { key: "saved", title: "Saved", format: bytes, hasBar: true },
];

function findKernels() {
  const kernels = new Map();
  for (const step of tape.steps) {
    const key = `${place(step)} ${step.label}`;
    if (!kernels.has(key))
      kernels.set(key, { name: step.label, place: place(step), count: 0, forward: 0, backward: 0, saved: 0 });
    for (const column of COLUMNS.slice(1)) kernels.get(key)[column.key] += step[column.key];
  }
  return [...kernels.values()];
}

function fillTable(table, kernels, order) {
  kernels.sort((a, b) => (order === "name" ? a.name.localeCompare(b.name) : b[order] - a[order]));
  table.replaceChildren();
  const head = add(table, "tr");
  for (const { key, title } of COLUMNS)
    add(head, "th", key === order ? { "aria-sort": key === "name" ? "ascending" : "descending" } : {}, title)
      .addEventListener("click", () => fillTable(table, kernels, key));
  const totals = Object.fromEntries(COLUMNS.slice(1).map(({ key }) => [key, sum(kernels, key) || 1]));
  for (const kernel of kernels.slice(0, MOST_ROWS)) {
    const row = add(table, "tr"), bar = (key) => ({ class: "bar", style: `--share: ${(100 * kernel[key]) / totals[key]}%` });
    add(add(row, "td", {}, clipped(kernel.name, 200)), "small", {}, kernel.place);
    for (const { key, format, hasBar } of COLUMNS.slice(1)) add(row, "td", hasBar ? bar(key) : {}, format(kernel[key]));
  }
}

function showKernels() {
  const parent = section("kernels"), kernels = findKernels();
  fillTable(add(parent, "table"), kernels, sum(kernels, "backward") ? "backward" : "saved");
  if (kernels.length > MOST_ROWS) note(parent, `${count(kernels.length - MOST_ROWS)} more rows are left out.`);
  const rest = tape.saved - sum(kernels, "saved");
  if (rest > 0) note(parent, `The tape also keeps ${bytes(rest)} of first contents.`);
}

// ---- The graph

const NODE = { width: 230, height: 38, pitch: 48, margin: 18 };

// Steps whose runs interleave are one loop.
function findGroups(steps) {
  const groups = [];
  for (const step of steps) {
    if (!groups.length || step.first > groups.at(-1).last) groups.push({ first: step.first, last: 0, steps: [] });
    groups.at(-1).steps.push(step);
    groups.at(-1).last = Math.max(groups.at(-1).last, step.last);
  }
  return groups;
}

// Returns where they end.
function placeSteps(svg, steps, pitch) {
  const x = (WIDTH - NODE.width) / 2, margin = NODE.margin;
  let y = 4;
  for (const group of findGroups(steps)) {
    const top = y, isLoop = group.steps.some((step) => step.count > 1);
    y += isLoop ? margin + 6 : 0;
    for (const step of group.steps) {
      Object.assign(step, { x, y });
      y += pitch;
    }
    if (!isLoop) continue;
    const height = y - pitch + NODE.pitch - top;
    draw(svg, "rect", { class: "loop", x: x - margin, y: top, width: NODE.width + 2 * margin, height, rx: 8 });
    draw(svg, "text", { class: "small", x, y: top + 16 }, `repeated in steps ${count(group.first)} to ${count(group.last)}`);
    y += 10;
  }
  return y;
}

// Each goes as near to the mean height of its steps as the others allow. Returns where they end.
function placeArrays(arrays, x, height) {
  for (const array of arrays)
    Object.assign(array, { x, y: sum(array.edges.map((edge) => edge.from), "y") / array.edges.length });
  arrays.sort((a, b) => a.y - b.y);
  arrays.reduceRight((below, array) => (array.y = Math.min(array.y, below - NODE.pitch)), height);
  return arrays.reduce((above, array) => (array.y = Math.max(array.y, above + NODE.pitch)), 4 - NODE.pitch) + NODE.pitch;
}

// Edges meet a node's side in the order of their other ends.
function portOf(node, edge) {
  const other = (each) => (each.from === node ? each.to : each.from);
  const side = node.edges.filter((each) => other(each).x === other(edge).x).sort((a, b) => other(a).y - other(b).y);
  const x = node.x + (other(edge).x > node.x ? NODE.width + 1 : -1);
  return [x, node.y + (NODE.height * (side.indexOf(edge) + 1)) / (side.length + 1)];
}

function drawEdge(svg, edge) {
  const [x1, y1] = portOf(edge.from, edge), [x2, y2] = portOf(edge.to, edge), middle = (x1 + x2) / 2;
  edge.element = draw(svg, "path", {
    class: edge.hasGradient ? "edge gradient" : "edge",
    d: `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}`,
    "marker-start": edge.reads ? "url(#arrow)" : "none",
    "marker-end": edge.writes ? "url(#arrow)" : "none",
  });
}

function drawNode(svg, node, kind, detail, describeEdge) {
  node.element = draw(svg, "g", { class: `node ${kind}`, transform: `translate(${node.x} ${node.y})` });
  draw(node.element, "rect", { width: NODE.width, height: NODE.height, rx: node.dtype ? 14 : 3 });
  const middle = { x: NODE.width / 2, "text-anchor": "middle" }, repeats = times(node.count);
  draw(node.element, "text", { ...middle, y: detail ? 16 : 24 }, clipped(node.label, 28 - repeats.length) + repeats);
  draw(node.element, "text", { ...middle, y: 31, class: "small" }, clipped(detail, 34));
  const focus = (isOn) => {
    svg.classList.toggle("focused", isOn);
    for (const near of [node, ...node.edges.flatMap((edge) => [edge, edge.from, edge.to])])
      near.element.classList.toggle("near", isOn);
  };
  node.element.addEventListener("pointerenter", () => focus(true));
  node.element.addEventListener("pointerleave", () => focus(false));
  explain(node.element, () => [node.label + repeats, ...node.edges.slice(0, 20).map(describeEdge)].join("\n"));
}

function keepMost(nodes, isVital) {
  const kept = new Set([...nodes].sort((a, b) => isVital(b) - isVital(a) || b.count - a.count).slice(0, MOST_NODES));
  return nodes.filter((node) => kept.has(node)).map((node) => Object.assign(node, { edges: [] }));
}

function chooseNodes() {
  const steps = keepMost(tape.steps, (step) => step.isPrograms);
  const reached = tape.edges.filter((edge) => tape.steps[edge.step].edges);
  const arrays = keepMost([...new Set(reached.map((edge) => tape.arrays[edge.array]))], (array) => array.isMarked);
  const edges = reached.filter((edge) => tape.arrays[edge.array].edges);
  for (const edge of edges) {
    Object.assign(edge, { from: tape.steps[edge.step], to: tape.arrays[edge.array] });
    edge.from.edges.push(edge);
    edge.to.edges.push(edge);
  }
  return { steps, arrays, edges };
}

function showGraph() {
  const parent = section("graph"), { steps, arrays, edges } = chooseNodes();
  const hidden = tape.steps.length + tape.arrays.length - steps.length - arrays.length;
  if (hidden) note(parent, `${count(hidden)} rarer nodes are left out. wf_save_dot writes them all.`);
  const svg = draw(parent, "svg", { role: "img", "aria-label": "Steps and arrays" });
  const marker = { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 7, markerHeight: 7 };
  draw(draw(svg, "marker", { ...marker, orient: "auto-start-reverse" }), "path", { d: "M0 0L8 4L0 8z" });
  const sides = [arrays.filter((array) => !array.isWritten), arrays.filter((array) => array.isWritten)];
  const crowding = largest(sides.map((side) => side.length)) / (steps.length || 1);
  const height = placeSteps(svg, steps, NODE.pitch * clamp(crowding, 1, 2));
  const ends = sides.map((side, k) => placeArrays(side, k ? WIDTH - NODE.width - 1 : 1, height));
  svg.setAttribute("viewBox", `0 0 ${WIDTH} ${Math.max(height, ...ends)}`);
  for (const edge of edges) drawEdge(svg, edge);
  const use = (edge) => (edge.reads && edge.writes ? "updates" : edge.writes ? "writes" : "reads");
  for (const step of steps)
    drawNode(svg, step, step.isPrograms ? "programs" : "", place(step),
      (edge) => `${use(edge)} ${edge.to.label} as ${edge.parameter}`);
  for (const array of arrays)
    drawNode(svg, array, array.isMarked ? "marked" : "", `${array.dtype} ${array.hasManySizes ? "of many sizes" : array.shape}`,
      (edge) => `${edge.from.label} ${use(edge)} it as ${edge.parameter}`);
}

label();
showTotals();
showNorms();
showJacobian();
showKernels();
showGraph();
