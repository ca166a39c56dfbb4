//! The summary as people read it.

use std::fmt::{self, Display, Formatter};

use indicatif::HumanCount;

use super::figures::{BandFigures, CellFigures, ChunkFigures, Percentiles, Summary};

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_world(f)?;
        self.write_interest(f)?;
        self.write_clients(f)?;
        self.chunks.iter().try_for_each(|chunks| write_chunks(f, chunks))?;
        self.cells.iter().try_for_each(|cells| write_cells(f, cells, self.ticks))?;
        self.write_engine(f)
    }
}

macro_rules! row {
    ($f:expr, $label:literal, $($text:tt)+) => {
        writeln!($f, "  {:<16}{}", $label, format_args!($($text)+))
    };
}

impl Summary {
    fn write_world(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let ticks = counted(self.ticks, "tick", "ticks");
        write!(f, "{}: {ticks} at {} Hz", printable(&self.name), self.tick_rate)?;
        if self.warmup > 0 {
            write!(f, " after {} of warm-up", HumanCount(self.warmup))?;
        }
        let entities = counted(self.entities, "entity", "entities");
        writeln!(f, ", {entities}, {}", counted(self.witnesses, "witness", "witnesses"))?;
        if self.peak_entities < self.entities {
            row!(f, "most at once", "{}", counted(self.peak_entities, "entity", "entities"))?;
        }
        let Some(trace) = &self.trace else { return Ok(()) };
        let [time, id, x, y] = trace.columns.each_ref().map(|name| printable(name));
        let more = [("height", &trace.height), ("facing", &trace.facing)].map(|(role, name)| {
            name.as_ref().map_or(String::new(), |name| format!(", {role}: {}", printable(name)))
        });
        row!(f, "columns", "time: {time}, id: {id}, x: {x}, y: {y}{}", more.concat())?;
        let [x0, y0, x1, y1] = trace.extent.map(|corner| corner.0);
        row!(f, "extent", "x from {x0} to {x1}, y from {y0} to {y1}")
    }

    fn write_interest(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (radius, hysteresis) = (self.radius.0, self.hysteresis.0);
        let budget = HumanCount(self.budget.into());
        writeln!(f, "\nInterest: radius {radius}, hysteresis {hysteresis}, budget {budget} bytes")?;
        row!(f, "visible pairs", "{} a tick", figure(self.visible_pairs))?;
        let [enters, leaves, updates] = [self.enters, self.leaves, self.updates]
            .map(|total| figure(total as f64 / self.ticks.max(1) as f64));
        row!(f, "sent", "{enters} enters, {leaves} leaves and {updates} updates a tick")?;
        if self.events > 0 {
            row!(f, "events", "{} sent a tick", figure(self.events as f64 / self.ticks as f64))?;
        }
        let (items, percent) = (figure(self.deferred), figure(self.budget_bound * 100.0));
        let binding = format!("{items} items a tick; the budget binds for {percent} % of clients");
        let never = "nothing; the budget never binds";
        row!(f, "deferred", "{}", if self.deferred > 0.0 { &binding } else { never })?;
        let Percentiles { mean, p99, .. } = self.bytes_per_client;
        let kilobits = figure(f64::from(mean) * self.tick_rate * 8e-3);
        let (mean, p99) = (figure(mean), figure(p99));
        row!(f, "bytes a client", "{mean} a tick ({kilobits} kbit/s), p99 {p99}")?;
        if let Some(replication) = &self.replication {
            let ticks = counted(replication.extrapolation_ticks.into(), "tick", "ticks");
            let precision = replication.precision.0;
            row!(
                f,
                "replication",
                "real datagrams; precision {precision}, extrapolated for {ticks}"
            )?;
        }
        let Some(link) = &self.link else { return Ok(()) };
        let latency = counted(link.latency_ticks.into(), "tick", "ticks");
        let (lost, packets) = (HumanCount(link.packets_lost), HumanCount(self.packets));
        row!(f, "link", "{lost} of {packets} packets lost, latency {latency} each way")
    }

    fn write_clients(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let clients = &self.clients;
        if clients.overall.samples == 0 {
            return writeln!(
                f,
                "\nClients: no staleness or position error, as none held an entity"
            );
        }
        write!(f, "\nClients: how far they lag the server")?;
        if clients.measured < self.witnesses {
            let (measured, all) = (HumanCount(clients.measured), HumanCount(self.witnesses));
            write!(f, ", in a sample of {measured} of the {all} witnesses")?;
        }
        if clients.overall.staleness_ticks.max == 0.0 && self.replication.is_none() {
            writeln!(f)?;
            return row!(f, "staleness", "none; every entity that a client held was up to date");
        }
        writeln!(f, "\n{:20}{:>27}{:>27}", "", "staleness in ticks", "position error")?;
        write_columns(f, "distance", ["p50", "p99", "max", "mean", "p99", "max"])?;
        for band in clients.by_distance.iter().filter(|band| band.samples > 0) {
            let to = band.to.map_or("and more".into(), |to| format!("to {}", figure(to.0)));
            write_band(f, &format!("{} {to}", figure(band.from.0)), band)?;
        }
        write_band(f, "any", &clients.overall)
    }

    fn write_engine(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let threads = counted(self.threads as u64, "thread", "threads");
        let scope = if self.cells.is_some() { "; times are summed over the cells" } else { "" };
        writeln!(f, "\nEngine: {}, {threads}{scope}", self.simd)?;
        let [p50, p99, max] = [self.tick_ms.p50, self.tick_ms.p99, self.tick_ms.max].map(figure);
        row!(f, "tick", "p50 {p50} ms, p99 {p99} ms, max {max} ms")?;
        let phases = &self.phase_ms;
        let [input, cells, views] =
            [phases.input, phases.first_half, phases.second_half].map(figure);
        row!(
            f,
            "mean by phase",
            "input {input} ms, chunks and cells {cells} ms, views {views} ms"
        )?;
        row!(f, "digest", "{}", self.digest)
    }
}

fn write_band(f: &mut Formatter<'_>, label: &str, band: &BandFigures) -> fmt::Result {
    let (stale, error) = (band.staleness_ticks, band.position_error);
    let figures = [stale.p50, stale.p99, stale.max, error.mean, error.p99, error.max];
    write_columns(f, label, figures.map(figure))
}

fn write_columns(f: &mut Formatter<'_>, label: &str, cells: [impl Display; 6]) -> fmt::Result {
    write!(f, "  {label:<18}")?;
    cells.iter().try_for_each(|cell| write!(f, " {cell:>8}"))?;
    writeln!(f)
}

fn write_chunks(f: &mut Formatter<'_>, chunks: &ChunkFigures) -> fmt::Result {
    writeln!(f, "\nStreaming: chunk size {}", chunks.size.0)?;
    let loads = counted(chunks.loads, "load", "loads");
    row!(f, "requests", "{loads}, {}", counted(chunks.unloads, "unload", "unloads"))?;
    let [loaded, queued] = [chunks.peak_loaded, chunks.peak_queued].map(|n| HumanCount(n as u64));
    row!(f, "most at once", "{loaded} loaded, {queued} queued")?;
    if chunks.unload_backlog > 0 {
        row!(f, "at the end", "{} waiting to unload", HumanCount(chunks.unload_backlog as u64))?;
    }
    Ok(())
}

fn write_cells(f: &mut Formatter<'_>, cells: &CellFigures, ticks: u64) -> fmt::Result {
    let (count, distance) = (cells.cells, figure(cells.ghost_distance.0));
    writeln!(f, "\nBalancing: {count} cells, ghost distance {distance}; load 1 is a full process")?;
    let loads = [cells.starting_load, cells.busiest_load, cells.peak_load, cells.mean_load];
    let [start, end, peak, mean] = loads.map(|load| figure(load.0));
    row!(f, "busiest load", "{start} at the start, {end} at the end, peak {peak}")?;
    row!(f, "mean load", "{mean} at the end")?;
    let rate = figure(cells.handoffs as f64 / ticks.max(1) as f64);
    row!(f, "handoffs", "{} ({rate} a tick)", HumanCount(cells.handoffs))?;
    if cells.reshapes > 0 {
        row!(f, "tree reshaped", "{}", counted(cells.reshapes, "time", "times"))?;
    }
    row!(f, "ghosts", "{} on an average tick", figure(cells.ghosts))
}

/// Three significant digits, or a whole number with its thousands grouped.
fn figure(value: impl Into<f64>) -> String {
    let value = value.into();
    if value >= 100.0 || value == 0.0 {
        return HumanCount(value.round() as u64).to_string();
    }
    let decimals = (2.0 - value.log10().floor()).min(6.0) as usize;
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", HumanCount(count), if count == 1 { one } else { many })
}

/// Names come from the user's files, and must not steer the terminal.
fn printable(name: &str) -> String {
    name.replace(char::is_control, "\u{fffd}")
}
