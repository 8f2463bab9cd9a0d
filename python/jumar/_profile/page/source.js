// The user's source with each line's share of the critical path. One line at a time may be selected.

const placeKey = ({ file, line }) => `${line} ${file}`;

class Source {
  constructor(files) {
    this.files = files;
    this.texts = new Map(files.flatMap(({ file, lines }) => lines.map(([line, text]) => [placeKey({ file, line }), text])));
    this.onSelect = () => {};
  }

  textOf(place) { return this.texts.get(placeKey(place)) ?? ""; }
  isOther(place) { return this.selected !== undefined && (place.line !== this.selected.line || place.file !== this.selected.file); }

  link(place) {
    const onclick = (event) => {
      event.preventDefault();
      this.select(place, true);
    };
    return place.line > 0 ? element("a", { href: "#source", onclick }, `${baseName(place.file)}:${place.line}`) : "";
  }

  show(launch) {
    this.selected = undefined;
    this.rows = new Map();
    const sitesAt = new Map();
    for (const site of launch?.sites ?? []) sitesAt.set(placeKey(site), [...(sitesAt.get(placeKey(site)) ?? []), site]);
    fillSection("source", this.files.flatMap(({ file, name, lines }) => {
      const rows = lines.map(([line, text], i) => {
        const made = this.rowOf({ file, line }, text, sitesAt.get(placeKey({ file, line })) ?? [], launch?.estimated_us);
        made.classList.toggle("after-gap", i > 0 && lines[i - 1][0] !== line - 1);
        return made;
      });
      return [element("h3", {}, name), table(rows)];
    }));
  }

  rowOf(place, text, sites, totalUs) {
    const share = sum(sites.map((site) => site.critical_us)) / totalUs;
    const bar = share > 0 ? barCell(...sites.map((site) => [site.critical_us / totalUs, PIPE_COLOURS[site.pipe]])) : cell();
    const code = element("td", { className: "code" }, text);
    const made = row(numberCell(share >= 0.001 ? percent(share) : ""), bar, numberCell(String(place.line)), code);
    if (sites.length > 0) {
      made.className = "timed";
      made.title = sites.map((it) => `${it.op} on ${it.pipe}: ${it.count} times, ${timeText(it.busy_us + it.stalled_us)} over all cores`).join("\n");
      made.onclick = () => this.select(made.classList.contains("selected") ? undefined : place, false);
    }
    this.rows.set(placeKey(place), made);
    return made;
  }

  // Unless `movesPage`, only the listing scrolls, so that the timeline stays where it is.
  select(place, movesPage) {
    this.selected = place;
    byId("source").querySelector(".selected")?.classList.remove("selected");
    const chosen = place && this.rows.get(placeKey(place));
    chosen?.classList.add("selected");
    const [x, y] = [scrollX, scrollY];
    chosen?.scrollIntoView({ block: movesPage ? "center" : "nearest" });
    if (!movesPage) scrollTo(x, y);
    this.onSelect();
  }
}
