// The pipes and the on-chip memories against one time axis. Times are in nanoseconds.

const LABEL_WIDTH = 170;
const AXIS_HEIGHT = 20;
const PIPE_HEIGHT = 15;
const MEMORY_HEIGHT = 54;
const GROUP_GAP = 6;
const SHORTEST_VIEW = 5;

// A lane has a name, a height, and boxes: {begin, end, top, bottom (shares of the height), site, colour, text}.
function pipeLanes(launch) {
  const lanes = new Map();
  for (const core of launch.cores) {
    for (const pipe of core.pipes) {
      lanes.set(`${core.index} ${pipe}`, { group: core.name, name: pipe, height: PIPE_HEIGHT, boxes: [] });
    }
  }
  for (const [core, pipe, index, begin, end, isStall, isCritical] of launch.slices) {
    const site = launch.sites[index];
    const text = isStall ? "waits" : pipe === "S" && site.pipe !== "S" ? "scalar work" : site.op;
    const [top, bottom] = isStall ? [0.44, 0.56] : [0.08, 0.92];
    const colour = isStall ? "#d9a0a0" : PIPE_COLOURS[pipe];
    lanes.get(`${core} ${pipe}`).boxes.push({ begin, end, top, bottom, site, colour, text, isCritical });
  }
  return [...lanes.values()].filter((lane) => lane.boxes.length > 0);
}

function memoryLanes(launch) {
  const lanes = new Map();
  const hues = new Map();
  for (const [index, memory, siteIndex, begin, end, first, last] of launch.residences) {
    const core = launch.cores.find((it) => it.index === index);
    if (!core) continue;
    const capacity = launch.capacity[memory];
    const key = `${launch.cores.indexOf(core)} ${memory}`;
    const name = `${memory} ${sizeText(capacity)}`;
    if (!lanes.has(key)) lanes.set(key, { group: core.name, name, height: MEMORY_HEIGHT, boxes: [] });
    const site = launch.sites[siteIndex];
    const text = site.buffer || site.op;
    if (!hues.has(text)) hues.set(text, (210 + 137.5 * hues.size) % 360);
    const colour = `hsl(${hues.get(text)} 52% 52%)`;
    const [top, bottom] = [1 - last / capacity, 1 - first / capacity].map((share) => 0.03 + 0.94 * share);
    const detail = `bytes [${first}, ${last})`;
    lanes.get(key).boxes.push({ begin, end, top, bottom, site, colour, text, detail, isCritical: true });
  }
  return [...lanes.keys()].sort().map((key) => lanes.get(key));
}

class Timeline {
  // `source` is told which line is clicked, and says which is selected.
  constructor(source) {
    this.source = source;
    this.charts = [byId("pipes"), byId("memory")].map((canvas) => ({ canvas, lanes: [] }));
    this.charts.forEach((chart) => this.listen(chart));
    byId("zoom-in").onclick = () => this.zoom(0.5, 0.5);
    byId("zoom-out").onclick = () => this.zoom(2, 0.5);
    byId("zoom-reset").onclick = () => this.view(0, this.total);
    byId("only-critical").onchange = () => this.draw();
    addEventListener("resize", () => this.draw());
    source.onSelect = () => this.draw();
  }

  show(launch) {
    this.total = 1e3 * launch.estimated_us;
    this.launched = launch.slices.reduce((least, slice) => Math.min(least, slice[3]), this.total);
    [this.charts[0].lanes, this.charts[1].lanes] = [pipeLanes(launch), memoryLanes(launch)];
    // Open on the block that ends last, as far as it is recorded.
    const last = launch.cores.reduce((a, b) => (b.end_ns > a.end_ns ? b : a), { end_ns: -1 });
    const slices = launch.slices.filter((slice) => slice[0] === last.index);
    const begin = slices.reduce((least, slice) => Math.min(least, slice[3]), this.total);
    const end = slices.reduce((most, slice) => Math.max(most, slice[4]), 0);
    this.view(...(begin < end && end - begin < this.total / 8 ? [begin, end] : [0, this.total]));
  }

  view(begin, end) {
    const length = Math.min(this.total, Math.max(SHORTEST_VIEW, end - begin));
    this.begin = Math.max(0, Math.min(begin, this.total - length));
    this.end = this.begin + length;
    this.draw();
  }

  // Keeps still the moment at `share` of the width.
  zoom(factor, share) {
    const length = this.end - this.begin;
    const begin = this.begin + share * length * (1 - factor);
    this.view(begin, begin + length * factor);
  }

  get width() { return Math.max(1, this.charts[0].canvas.clientWidth - LABEL_WIDTH); }
  xOf(time) { return LABEL_WIDTH + (this.width * (time - this.begin)) / (this.end - this.begin); }

  boxAt(chart, { offsetX: x, offsetY: y }) {
    const lane = x >= LABEL_WIDTH && chart.lanes.find((it) => it.y <= y && y < it.y + it.height);
    if (!lane) return undefined;
    const isBeside = (box) => this.xOf(box.begin) - 1 <= x && x <= this.xOf(box.end) + 1;
    const distance = (box) => Math.abs(lane.y + (lane.height * (box.top + box.bottom)) / 2 - y) - (lane.height * (box.bottom - box.top)) / 2;
    return lane.boxes.filter((box) => isBeside(box) && distance(box) < PIPE_HEIGHT / 2).sort((a, b) => distance(a) - distance(b))[0];
  }

  describe(box) {
    const { site } = box;
    const what = [box.text, box.text !== site.op && `(${site.op})`, timeText((box.end - box.begin) / 1e3), box.detail];
    return `${what.filter(Boolean).join("  ")}\n${baseName(site.file)}:${site.line}  ${this.source.textOf(site).trim()}`;
  }

  listen(chart) {
    const { canvas } = chart;
    let drag = null;
    canvas.addEventListener("wheel", (event) => {
      if (event.offsetX < LABEL_WIDTH) return;
      event.preventDefault();
      this.zoom(Math.exp(Math.sign(event.deltaY) * 0.25), (event.offsetX - LABEL_WIDTH) / this.width);
    }, { passive: false });
    canvas.onpointerdown = (event) => {
      drag = { x: event.clientX, begin: this.begin, moved: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      const box = !drag && this.boxAt(chart, event);
      showTip(event, box && this.describe(box));
      if (!drag || (!drag.moved && Math.abs(event.clientX - drag.x) < 3)) return;
      drag.moved = true;
      const length = this.end - this.begin;
      const begin = drag.begin - (length * (event.clientX - drag.x)) / this.width;
      this.view(begin, begin + length);
    };
    canvas.onpointerup = (event) => {
      if (drag && !drag.moved) this.source.select(this.boxAt(chart, event)?.site, false);
      drag = null;
    };
    canvas.onpointerleave = (event) => showTip(event, "");
    canvas.onkeydown = (event) => {
      const step = ({ ArrowLeft: -0.2, ArrowRight: 0.2 }[event.key] ?? 0) * (this.end - this.begin);
      this.view(this.begin + step, this.end + step);
    };
  }

  draw() {
    if (this.total > 0) this.charts.forEach((chart) => this.drawChart(chart));
  }

  drawChart({ canvas, lanes }) {
    let height = AXIS_HEIGHT;
    lanes.forEach((lane, i) => {
      lane.startsGroup = lane.group !== lanes[i - 1]?.group;
      lane.y = height + (lane.startsGroup ? GROUP_GAP : 0);
      height = lane.y + lane.height;
    });
    canvas.style.height = `${height}px`;
    [canvas.width, canvas.height] = [canvas.clientWidth, height].map((size) => size * devicePixelRatio);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    for (const lane of lanes) this.drawLabel(pen, lane);
    pen.beginPath();
    pen.rect(LABEL_WIDTH, 0, this.width, height);
    pen.clip();
    this.drawAxis(pen, height);
    const [from, to] = [Math.max(LABEL_WIDTH, this.xOf(0)), this.xOf(this.launched)];
    if (to - from > 110) pen.fillText("starting the kernel", (from + to) / 2 - 50, (AXIS_HEIGHT + height) / 2);
    for (const lane of lanes) this.drawBoxes(pen, lane);
  }

  drawLabel(pen, lane) {
    pen.fillStyle = themeColour("page");
    pen.fillRect(LABEL_WIDTH, lane.y + 0.5, this.width, lane.height - 1);
    pen.fillStyle = themeColour("faint");
    pen.textAlign = "right";
    pen.fillText(lane.name, LABEL_WIDTH - 6, lane.y + lane.height / 2);
    pen.textAlign = "left";
    pen.fillStyle = themeColour("ink");
    if (lane.startsGroup) pen.fillText(lane.group, 0, lane.y + PIPE_HEIGHT / 2);
  }

  drawAxis(pen, height) {
    const rough = ((this.end - this.begin) * 110) / this.width;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
    const digits = Math.max(0, 3 - Math.floor(Math.log10(step) + 1e-9));
    for (let time = Math.ceil(this.begin / step) * step; time <= this.end; time += step) {
      pen.fillStyle = themeColour("line");
      pen.fillRect(this.xOf(time), 2, 1, height);
      pen.fillStyle = themeColour("faint");
      pen.fillText(`${(time / 1e3).toFixed(digits)} µs`, this.xOf(time) + 4, AXIS_HEIGHT / 2);
    }
  }

  drawBoxes(pen, lane) {
    const onlyCritical = byId("only-critical").checked;
    for (const box of lane.boxes) {
      if (box.end < this.begin || box.begin > this.end) continue;
      const left = Math.max(LABEL_WIDTH, this.xOf(box.begin));
      const width = Math.min(this.xOf(box.end), LABEL_WIDTH + this.width) - left;
      const [top, height] = [lane.y + box.top * lane.height, (box.bottom - box.top) * lane.height];
      pen.globalAlpha = (onlyCritical && !box.isCritical) || this.source.isOther(box.site) ? 0.18 : 1;
      pen.fillStyle = box.colour;
      pen.fillRect(left, top, Math.max(0.6, width > 3 ? width - 1 : width), Math.max(1, height));
      if (height < 10 || width < 8 + 6 * box.text.length) continue;
      pen.fillStyle = "#fff";
      pen.fillText(box.text, left + 4, top + height / 2 + 0.5);
    }
    pen.globalAlpha = 1;
  }
}
