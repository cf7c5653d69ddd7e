// The schedules of a report, drawn by BokehJS on one time axis. A user's text only ever goes into textContent.
"use strict";

const MOST_SHAPES = 4000;
const HEIGHT = 260;
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const UNITS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

function duration(seconds) {
  const [unit, length] = UNITS.find(([, each]) => Math.abs(seconds) >= 2 * each) ?? UNITS.at(-1);
  return `${Number((seconds / length).toPrecision(3))} ${unit}`;
}

function inFull(seconds) {
  const parts = [];
  let left = Math.round(Math.abs(seconds) * 1000) / 1000;
  for (const [unit, length] of UNITS) {
    const count = length > 1 ? Math.floor(left / length) : Number(left.toFixed(3));
    if (count) parts.push(`${count} ${unit}`);
    left -= count * length;
  }
  return (seconds < 0 ? "-" : "") + (parts.join(" ") || "0");
}

function summed(steps, scale = 1) {
  let total = 0;
  return Float64Array.from(steps, (step) => (total += step) / scale);
}

function element(tag, text, parent) {
  const made = document.createElement(tag);
  made.textContent = text;
  parent.append(made);
  return made;
}

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function rgb(colour) {
  return [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
}

class Schedule {
  constructor(run, data, parent) {
    this.run = run;
    this.data = data;
    this.jobs = data.workloads[run.workload];
    this.left = summed(run.left, 1000);
    this.right = this.left.map((left, at) => left + run.length[at] / 1000);
    this.job = summed(run.job);
    this.firstReason = summed([0, ...run.reason_count]);
    this.shapes = new Bokeh.ColumnDataSource({data: {left: [], right: [], bottom: [], top: [], colour: []}});
    this.pixels = new Bokeh.ColumnDataSource({data: {image: [], x: [], width: []}});
    this.marks = new Bokeh.ColumnDataSource({data: {left: [], right: [], bottom: [], top: []}});
    element("h3", run.label, parent);
    this.times = new Bokeh.Range1d({start: 0, end: data.end, bounds: [0, data.end], min_interval: 0.01});
    this.plot = this.makePlot();
    this.shown = Bokeh.Plotting.show(this.plot, element("div", "", parent));
  }

  makePlot() {
    const zoom = new Bokeh.WheelZoomTool({dimensions: "width"});
    const box = new Bokeh.BoxZoomTool({dimensions: "width"});
    const plot = Bokeh.Plotting.figure({
      height: HEIGHT, sizing_mode: "stretch_width", x_range: this.times, y_range: new Bokeh.Range1d({start: 0, end: this.run.cores}),
      tools: [box, new Bokeh.PanTool({dimensions: "width"}), zoom, new Bokeh.ResetTool()], toolbar_location: "above",
      x_axis_label: "time since the first submission", y_axis_label: "core", min_border_left: 70,
    });
    Object.assign(plot.toolbar, {active_scroll: zoom, active_drag: box, logo: null});
    plot.xgrid.visible = plot.ygrid.visible = false;
    plot.xaxis.ticker = this.ticker = new Bokeh.FixedTicker({ticks: []});
    const fields = (...names) => Object.fromEntries(names.map((name) => [name, {field: name}]));
    const edges = fields("left", "right", "bottom", "top");
    plot.image_rgba({...fields("image", "x"), y: 0, dw: {field: "width"}, dh: this.run.cores, source: this.pixels});
    plot.quad({...edges, fill_color: {field: "colour"}, line_color: "#33556688", line_width: 0.5, source: this.shapes});
    plot.quad({...edges, fill_color: null, line_color: "#000000", line_width: 2, source: this.marks});
    return plot;
  }

  colourOf(at, by) {
    const {palette, scale, kinds} = this.data, job = this.job[at], kind = kinds[this.run.kind[at]];
    if (by === "outcome" || !kind.is_attempt) return kind.colour;
    if (by === "wait") return scale[Math.min(Math.floor(2 * Math.log10(1 + this.run.queued[job] / 1000)), scale.length - 1)];
    return palette[(by === "user" ? this.jobs.user[job] : job) % palette.length];
  }

  within(start, end) {
    const found = [];
    for (let at = 0; at < this.left.length && this.left[at] < end; at++) if (this.right[at] > start) found.push(at);
    return found;
  }

  edgesOf(boxes) {
    const {low, height} = this.run;
    return {
      left: boxes.map((at) => this.left[at]), right: boxes.map((at) => this.right[at]),
      bottom: boxes.map((at) => low[at]), top: boxes.map((at) => low[at] + height[at]),
    };
  }

  draw(start, end, by) {
    const boxes = this.within(start, end), isFew = boxes.length <= MOST_SHAPES;
    const shown = isFew ? boxes.sort((one, other) => this.run.kind[one] - this.run.kind[other]) : [];
    this.shapes.data = {...this.edgesOf(shown), colour: shown.map((at) => this.colourOf(at, by))};
    this.pixels.data = isFew ? {image: [], x: [], width: []} : {image: [this.image(boxes, start, end, by)], x: [start], width: [end - start]};
    const least = (end - start) / Math.max(Math.floor(window.innerWidth / 150), 3);
    const days = [0, 1, 2, 3, 4].flatMap((power) => [1, 2, 5].map((each) => each * 10 ** power * 86400));
    const step = [0.001, 0.01, 0.1, ...STEPS, ...days].find((each) => each >= least) ?? least;
    const ticks = [];
    for (let tick = Math.ceil(start / step); tick * step <= end; tick++) ticks.push(tick * step);
    this.ticker.ticks = ticks;
    this.plot.xaxis.major_label_overrides = new Map(ticks.map((tick) => [tick, inFull(tick)]));
  }

  // Each pixel blends the boxes that cover it, by how much of it they cover.
  image(boxes, start, end, by) {
    const width = 1000, height = Math.min(this.run.cores, HEIGHT), sums = new Float32Array(4 * width * height);
    const across = width / (end - start), up = height / this.run.cores, colours = new Map();
    for (const at of boxes) {
      const name = this.colourOf(at, by);
      if (!colours.has(name)) colours.set(name, rgb(name));
      const [red, green, blue] = colours.get(name);
      const left = Math.max((this.left[at] - start) * across, 0), right = Math.min((this.right[at] - start) * across, width);
      const low = this.run.low[at] * up, high = Math.min(low + this.run.height[at] * up, height);
      for (let y = Math.floor(low); y < high; y++) {
        const tall = Math.min(high, y + 1) - Math.max(low, y);
        for (let x = Math.floor(left); x < right; x++) {
          const share = tall * (Math.min(right, x + 1) - Math.max(left, x)), cell = 4 * (y * width + x);
          sums[cell] += share * red, sums[cell + 1] += share * green, sums[cell + 2] += share * blue, sums[cell + 3] += share;
        }
      }
    }
    const bytes = new Uint8ClampedArray(sums.length);
    for (let cell = 0; cell < sums.length; cell += 4) {
      for (let part = 0; part < 3; part++) bytes[cell + part] = sums[cell + part] / sums[cell + 3];
      bytes[cell + 3] = 255 * sums[cell + 3];
    }
    return Bokeh.require("core/util/ndarray").ndarray(new Uint32Array(bytes.buffer), {dtype: "uint32", shape: [height, width]});
  }

  // A box that is narrower than a pixel is found from up to `reach` away.
  jobAt(time, core, reach) {
    const {low, height} = this.run, distance = (at) => Math.max(this.left[at] - time, time - this.right[at], 0);
    const near = this.within(time - reach, time + reach).filter((at) => this.job[at] >= 0 && low[at] <= core && core < low[at] + height[at]);
    return near.length ? this.job[near.reduce((best, at) => (distance(at) < distance(best) ? at : best))] : -1;
  }

  mark(job) {
    const boxes = [];
    for (let at = this.job.indexOf(job); job >= 0 && at >= 0; at = this.job.indexOf(job, at + 1)) boxes.push(at);
    this.marks.data = this.edgesOf(boxes.slice(0, MOST_SHAPES));
  }

  tell(job, parent) {
    const {run, data} = this;
    element("p", `Under ${run.label} it waited ${duration(run.queued[job] / 1000)}, and ended as ${data.texts[run.end[job]]}.`, parent);
    const reasons = [];
    for (let at = this.firstReason[job]; at < this.firstReason[job + 1]; at++) reasons.push(at);
    const list = reasons.length ? element("ul", "", parent) : null;
    for (const at of reasons.sort((one, other) => run.seconds[other] - run.seconds[one])) {
      element("li", `${duration(run.seconds[at] / 1000)}: ${data.texts[run.reason[at]]}`, list);
    }
  }
}

async function explore() {
  const data = await unpacked(document.getElementById("schedules").textContent);
  const [root, story, choice] = ["explorer", "story", "colour"].map((name) => document.getElementById(name));
  for (const jobs of data.workloads) jobs.submit = summed(jobs.submit, 1000);
  const schedules = data.runs.map((run) => new Schedule(run, data, root)), {times} = schedules[0];
  let frame = 0, isPinned = false, told = "";

  function draw() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => {
      for (const schedule of schedules) schedule.draw(times.start, times.end, choice.value);
      Object.assign(root.dataset, {start: times.start, end: times.end});
    });
  }

  function tell(schedule, job) {
    const {jobs} = schedule, name = jobs.id[job];
    if (job < 0 || told === `${schedule.run.workload} ${job}`) return;
    told = `${schedule.run.workload} ${job}`;
    story.replaceChildren();
    const user = jobs.users[jobs.user[job]], header = element("header", "", story);
    element("strong", `Job ${name}${user ? ` of ${user}` : ""}`, header);
    element("span", `: ${jobs.cores[job]} cores, submitted at ${inFull(jobs.submit[job])}`, header);
    for (const each of schedules) {
      const own = each.jobs === jobs ? job : each.jobs.id.indexOf(name);
      each.mark(own);
      if (own >= 0) each.tell(own, element("div", "", story));
    }
  }

  for (const schedule of schedules) {
    const find = ({x, y}) => schedule.jobAt(x, y, (times.end - times.start) / 500);
    schedule.plot.on_event(Bokeh.require("core/bokeh_events").MouseMove, (event) => isPinned || tell(schedule, find(event)));
    schedule.plot.on_event(Bokeh.require("core/bokeh_events").Tap, (event) => {
      isPinned = find(event) >= 0;
      tell(schedule, find(event));
    });
    // Each chart is a document of its own, and those cannot share a range.
    schedule.times.change.connect(() => {
      const {start, end} = schedule.times;
      for (const each of schedules) if (each.times.start !== start || each.times.end !== end) each.times.setv({start, end});
      draw();
    });
  }
  choice.addEventListener("change", draw);
  await Promise.all(schedules.map((schedule) => schedule.shown));
  draw();
}

// A click on a heading sorts the table by that column, and another turns the order round.
function sortable(table) {
  const sizes = {...Object.fromEntries(UNITS), J: 1 / 3600, Wh: 1, kWh: 1e3, MWh: 1e6, GWh: 1e9, W: 1, kW: 1e3, MW: 1e6, g: 1, kg: 1e3, t: 1e6};
  const amount = (text) => parseFloat(text.replaceAll(",", "")) * (sizes[text.split(" ").at(-1)] ?? 1);
  [...table.tHead.rows[0].cells].forEach((heading, at) => heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1, isFigure = heading.className === "figure";
    const order = (one, other) => (isFigure ? (amount(one) || 0) - (amount(other) || 0) : one.localeCompare(other, "en", {numeric: true}));
    for (const each of heading.parentNode.cells) each.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    table.tBodies[0].append(...[...table.tBodies[0].rows].sort((one, other) => sign * order(one.cells[at].textContent, other.cells[at].textContent)));
  }));
}

document.querySelectorAll("table").forEach(sortable);
if (document.getElementById("schedules")) explore();
