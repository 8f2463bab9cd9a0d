// Speed against operations per byte of GM traffic, on logarithmic axes, under the roofs of memory and of each unit.

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

// Maps whole decades around `values` onto [from, to].
function logScale(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values)) - 0.3);
  const high = Math.ceil(Math.log10(Math.max(...values)) + 0.1);
  const scale = (value) => from + ((to - from) * (Math.log10(value) - low)) / (high - low);
  return Object.assign(scale, { ticks: Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`)) });
}

function roofline(launch) {
  const { gm_bytes: bytes, estimated_us: us, memory_floor_us: floor } = launch;
  if (!(bytes > 0 && floor > 0)) return [];
  const traffic = `${sizeText(bytes)} to and from GM, ${sizeText(launch.hbm_bytes)} of it in HBM: memory alone needs ${timeText(floor)}.`;
  const note = element("p", { className: "note" }, traffic);
  const bandwidth = bytes / floor / 1e6; // TB/s
  const units = launch.units.filter((unit) => unit.flops > 0 && unit.floor_us > 0).map((unit) => ({
    name: unit.name,
    colour: PIPE_COLOURS[unit.name === "cube" ? "M" : "V"],
    intensity: unit.flops / bytes,
    reached: unit.flops / us / 1e6, // TFLOP/s
    peak: unit.flops / unit.floor_us / 1e6,
  }));
  if (units.length === 0) return [note];

  const [left, right, top, bottom] = [44, 350, 8, 170];
  const x = logScale(units.flatMap((unit) => [unit.intensity, unit.peak / bandwidth]), left, right);
  const y = logScale(units.flatMap((unit) => [unit.reached, unit.peak]), bottom, top);
  const chart = shape("svg", { viewBox: "0 0 364 200", role: "img", "aria-label": "Roofline" });
  const grid = { stroke: "var(--line)" };
  for (const tick of x.ticks) {
    chart.append(shape("line", { x1: x(tick), x2: x(tick), y1: top, y2: bottom, ...grid }));
    chart.append(shape("text", { x: x(tick), y: bottom + 12, "text-anchor": "middle" }, tick));
  }
  for (const tick of y.ticks) {
    chart.append(shape("line", { x1: left, x2: right, y1: y(tick), y2: y(tick), ...grid }));
    chart.append(shape("text", { x: left - 4, y: y(tick) + 3, "text-anchor": "end" }, tick));
  }
  chart.append(shape("text", { x: (left + right) / 2, y: 197, "text-anchor": "middle" }, "operations per byte"));
  chart.append(shape("text", { transform: "translate(9 90) rotate(-90)", "text-anchor": "middle" }, "TFLOP/s"));
  const start = Math.max(x.ticks[0], y.ticks[0] / bandwidth);
  for (const { name, colour, intensity, reached, peak } of units) {
    const points = `${x(start)},${y(start * bandwidth)} ${x(peak / bandwidth)},${y(peak)} ${right},${y(peak)}`;
    const share = percent(reached / Math.min(peak, intensity * bandwidth));
    chart.append(shape("polyline", { points, fill: "none", stroke: colour, "stroke-width": 1.5 }));
    chart.append(shape("circle", { cx: x(intensity), cy: y(reached), r: 4, fill: colour }));
    const anchor = x(intensity) > (left + right) / 2 ? "end" : "start";
    chart.append(shape("text", { x: x(intensity), y: y(reached) + 14, "text-anchor": anchor }, `${name}: ${share} of its roof`));
  }
  return [chart, note];
}
