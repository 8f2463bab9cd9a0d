// Fills the page's sections from the run's data.

const STALL_COLOURS = { flag: "#3b82f6", barrier: "#d9534f", "cross-core": "#8b5cf6", issue: "#8a94a6" };
const STALL_NAMES = { flag: "flag", barrier: "barrier", "cross-core": "another core", issue: "not yet issued" };
const MOST_CRITICAL_ROWS = 8;
const OPEN_FINDINGS = 3;

const run = JSON.parse(byId("data").textContent);
const source = new Source(run.sources);
const timeline = new Timeline(source);

const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}. `;

function finding(found) {
  const title = element("strong", {}, sentence(`${found.class}: ${found.cause.replaceAll("-", " ")}`));
  const what = element("p", {}, title, sentence(found.finding), ...found.locations.map((at) => source.link(at)));
  const advice = element("p", { className: "advice" }, sentence(found.advice));
  return element("div", { className: "finding" }, element("b", {}, percent(found.share)), element("div", {}, what, advice));
}

function findings(all) {
  const rest = all.slice(OPEN_FINDINGS).map(finding);
  const folded = element("details", {}, element("summary", {}, `${rest.length} more`), ...rest);
  return [...all.slice(0, OPEN_FINDINGS).map(finding), ...(rest.length > 0 ? [folded] : [])];
}

function slowAccess(found) {
  const title = element("strong", {}, "Slow access. ");
  return element("p", {}, title, sentence(found.finding), ...found.locations.map((at) => source.link(at)));
}

function hazard(found) {
  const title = element("strong", { className: found.severity }, `${found.severity}: ${found.code} `);
  return element("div", {}, title, ...found.locations.map((at) => source.link(at)), element("pre", {}, found.text));
}

function utilisation(launch) {
  return table(Object.entries(launch.utilisation).flatMap(([kind, pipes]) => Object.entries(pipes).map(([pipe, share], i) =>
    row(cell(i === 0 ? kind : ""), cell(pipe), barCell([share, PIPE_COLOURS[pipe]]), numberCell(percent(share))))));
}

function criticalPath(launch) {
  const sites = launch.sites.filter((site) => site.critical_us > 0).sort((a, b) => b.critical_us - a.critical_us);
  const part = (what, where, us, colour) =>
    row(cell(what), cell(where), barCell([us / launch.estimated_us, colour]), numberCell(timeText(us)));
  const rest = sum(sites.slice(MOST_CRITICAL_ROWS).map((site) => site.critical_us));
  return table([
    ...sites.slice(0, MOST_CRITICAL_ROWS).map((site) => part(site.op, source.link(site), site.critical_us, PIPE_COLOURS[site.pipe])),
    ...(rest > 0 ? [part("the rest", "", rest, PIPE_COLOURS.S)] : []),
    part("launch", "", launch.launch_us, PIPE_COLOURS.S),
  ]);
}

function stalls(launch) {
  const pipes = Object.entries(launch.stalls).map(([pipe, causes]) => ({ pipe, causes, us: sum(Object.values(causes)) }));
  const most = Math.max(...pipes.map((it) => it.us));
  const rows = pipes.filter((it) => it.us > 0).map(({ pipe, causes, us }) => {
    const parts = Object.entries(STALL_COLOURS).map(([cause, colour]) => [causes[cause] / most, colour]);
    return row(cell(pipe), barCell(...parts), numberCell(timeText(us)));
  });
  const legend = Object.entries(STALL_COLOURS).flatMap(([cause, colour]) =>
    [element("span", { className: "swatch", style: `background:${colour}` }), STALL_NAMES[cause]]);
  return [table(rows), element("p", { className: "note" }, ...legend)];
}

// Without a launch, only the hazards and their source are left.
function show(launch) {
  const blocks = launch && `${launch.blocks} block${launch.blocks === 1 ? "" : "s"}`;
  byId("headline").replaceChildren(...(launch
    ? [`${launch.kernel}, ${blocks} on ${run.soc}: estimated `, element("strong", {}, timeText(launch.estimated_us))]
    : ["No launch ran to its end."]));
  source.show(launch);
  const causes = [run.host_bottleneck, ...(launch?.bottlenecks ?? [])].filter(Boolean);
  fillSection("bottlenecks", [...findings(causes), ...run.slow_accesses.map(slowAccess)]);
  fillSection("utilisation", launch ? [utilisation(launch)] : []);
  fillSection("critical", launch ? [criticalPath(launch)] : []);
  fillSection("stalls", launch ? stalls(launch) : []);
  fillSection("roofline", launch ? roofline(launch) : []);
  byId("timeline").hidden = !launch;
  if (launch) timeline.show(launch);
}

document.title = `${run.title} - Jumar profile`;
byId("title").textContent = run.title;
fillSection("hazards", run.hazards.map(hazard));
byId("launches").hidden = run.launches.length < 2;
byId("launches").append(...run.launches.map((it) => element("option", {}, `${it.kernel}: ${it.count} × ${timeText(it.estimated_us)}`)));
byId("launches").onchange = (event) => show(run.launches[event.target.selectedIndex]);
show(run.launches[0]);
