//! What to run: a scenario or a trace, with the flags laid over its settings.

use std::fs::File;
use std::io;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;

use worldcell::{Executor, Simd};
use worldcell_replica::MIN_BUDGET_BYTES;
use worldcell_sim::{
    Frame, Frames, MAX_TICKS, Replication, RunSettings, Scenario, Trace, TraceFrames, TraceOptions,
};

use crate::arguments::{
    CellFlags, InterestFlags, LinkFlags, Replay, RunFlags, SimdChoice, Simulate, StreamingFlags,
};
use crate::console;
use crate::error::{Error, Result};
use crate::json::Id;

pub(crate) struct Session {
    pub(crate) settings: RunSettings,
    /// The recording, in a replay.
    pub(crate) trace: Option<Trace>,
    /// The file that was read, if any.
    pub(crate) input: Option<PathBuf>,
    /// Whether the scenario loses packets, or `--loss` was given, even as 0.
    pub(crate) has_loss: bool,
}

pub(crate) enum Source<'a> {
    Generated(Box<Frames>),
    Recorded(TraceFrames<'a>),
}

impl Source<'_> {
    pub(crate) fn fill(&mut self, frame: &mut Frame) {
        match self {
            Self::Generated(frames) => frames.fill(frame),
            Self::Recorded(frames) => frames.fill(frame),
        }
    }
}

impl Session {
    pub(crate) fn simulate(command: &Simulate) -> Result<Self> {
        let (mut scenario, input) = find_scenario(&command.scenario)?;
        if let Some(cells) = command.run.cells.cells {
            scenario.set_cells(cells)?;
        }
        if let Some(entities) = command.entities {
            scenario.set_entities(entities)?;
        }
        let has_heights = scenario.has_heights();
        let settings = overlay(RunSettings::for_scenario(scenario), &command.run, has_heights)?;
        let ticks = u128::from(settings.scenario.ticks) + u128::from(settings.scenario.warmup);
        if ticks > MAX_TICKS.into() {
            return Err(Error::TooManyTicks(ticks));
        }
        let is_lossy = settings.scenario.link.is_some_and(|link| link.loss > 0.0);
        let has_loss = is_lossy || command.run.link.loss.is_some();
        Ok(Self { settings, trace: None, input, has_loss })
    }

    pub(crate) fn replay(command: &Replay) -> Result<Self> {
        let (path, flags) = (&command.trace, &command.run);
        if flags.interest.cone.is_some() && command.facing.is_none() {
            return Err(Error::ConeWithoutFacing);
        }
        if flags.interest.height_scale.is_some() && command.height.is_none() {
            console::note("warning", "--height-scale changes nothing without --height COLUMN");
        }
        let trace = read_trace(command)?;
        let mut settings =
            overlay(RunSettings::for_trace(&trace), flags, command.height.is_some())?;
        let scenario = &mut settings.scenario;
        scenario.name = path.file_name().unwrap_or(path.as_os_str()).display().to_string();
        if let (Some(radius), None) = (flags.interest.radius, flags.interest.hysteresis) {
            scenario.interest.hysteresis = RunSettings::usual_hysteresis(radius);
        }
        let (warmup, ticks) = (scenario.warmup, trace.ticks());
        if warmup >= ticks {
            return Err(Error::OnlyWarmup { warmup, ticks });
        }
        scenario.ticks = scenario.ticks.min(ticks - warmup);
        let has_loss = flags.link.loss.is_some();
        Ok(Self { settings, trace: Some(trace), input: Some(path.clone()), has_loss })
    }

    pub(crate) fn frames(&self) -> Result<Source<'_>> {
        let RunSettings { scenario, .. } = &self.settings;
        Ok(match &self.trace {
            None => Source::Generated(Box::new(scenario.frames()?)),
            Some(trace) => {
                let template = self.settings.spawn_template();
                Source::Recorded(trace.frames(template, scenario.witnesses as usize))
            }
        })
    }

    /// Warm-up included.
    pub(crate) fn total_ticks(&self) -> u64 {
        self.settings.scenario.warmup + self.settings.scenario.ticks
    }

    /// What the user calls the entity with this key.
    pub(crate) fn id(&self, key: u64) -> Id<'_> {
        self.trace.as_ref().and_then(|trace| trace.id(key)).map_or(Id::Generated(key), Id::Recorded)
    }
}

/// A built-in name wins over a file of that name, which `./` reaches.
pub(crate) fn find_scenario(name: &Path) -> Result<(Scenario, Option<PathBuf>)> {
    if let Some(scenario) = name.to_str().and_then(Scenario::built_in) {
        return Ok((scenario, None));
    }
    let file = match File::open(name) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && name.extension().is_none() => {
            return Err(Error::UnknownScenario(name.into()));
        }
        opened => opened.map_err(Into::into),
    };
    match file.and_then(Scenario::read) {
        Ok(scenario) => Ok((scenario, Some(name.into()))),
        Err(_) if is_table(name) => Err(Error::TraceAsScenario(name.into())),
        Err(cause) => Err(Error::ScenarioFile { path: name.into(), cause }),
    }
}

fn is_table(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["csv", "tsv"].iter().any(|usual| extension.eq_ignore_ascii_case(usual))
}

fn read_trace(command: &Replay) -> Result<Trace> {
    let options = TraceOptions::new()
        .columns(command.columns.clone().unwrap_or_default())
        .skip_bad_rows(command.skip_bad_rows);
    let options = command.step.into_iter().fold(options, TraceOptions::step);
    let options = command.run.engine.tick_rate.into_iter().fold(options, TraceOptions::tick_rate);
    let options = command.height.iter().cloned().fold(options, TraceOptions::height);
    let options = command.facing.iter().cloned().fold(options, TraceOptions::facing);
    let trace = Trace::open(&command.trace, &options)
        .map_err(|cause| Error::Trace { path: command.trace.clone(), cause })?;
    for warning in trace.warnings() {
        console::note("warning", warning);
    }
    Ok(trace)
}

fn overlay(mut settings: RunSettings, flags: &RunFlags, has_heights: bool) -> Result<RunSettings> {
    let scenario = &mut settings.scenario;
    set(&mut scenario.ticks, flags.ticks);
    set(&mut scenario.warmup, flags.warmup);
    set(&mut scenario.seed, flags.seed);
    set(&mut scenario.tick_rate, flags.engine.tick_rate);
    overlay_interest(scenario, &flags.interest);
    overlay_cells(scenario, &flags.cells);
    overlay_streaming(scenario, &flags.streaming);
    overlay_link(scenario, &flags.link);
    set(&mut settings.bounds, flags.cells.bounds);
    settings.replication = replication(flags, has_heights);
    let budget = settings.scenario.interest.budget;
    if settings.replication.is_some() && budget < MIN_BUDGET_BYTES {
        return Err(Error::BudgetTooSmall(budget));
    }

    let cores = || thread::available_parallelism().map_or(1, NonZero::get);
    settings.executor = match flags.engine.threads.map_or_else(cores, |threads| threads as usize) {
        1 => Executor::serial(),
        threads => Executor::with_threads(threads)?,
    };
    settings.simd = match flags.engine.simd {
        SimdChoice::Auto => Simd::detect(),
        SimdChoice::Portable => Simd::portable(),
    };
    Ok(settings)
}

fn replication(flags: &RunFlags, has_heights: bool) -> Option<Replication> {
    let precision = flags.replication.replicate?;
    let InterestFlags { update_bytes, enter_bytes, leave_bytes, .. } = flags.interest;
    if update_bytes.or(enter_bytes).or(leave_bytes).is_some() {
        console::note("warning", "item sizes are ignored, as --replicate counts real bytes");
    }
    Some(Replication { precision, extrapolation_ticks: flags.replication.extrapolate, has_heights })
}

pub(crate) fn overlay_interest(scenario: &mut Scenario, flags: &InterestFlags) {
    set(&mut scenario.witnesses, flags.witnesses);
    let interest = &mut scenario.interest;
    set(&mut interest.radius, flags.radius);
    set(&mut interest.hysteresis, flags.hysteresis);
    set(&mut interest.height_scale, flags.height_scale);
    set(&mut interest.cone, flags.cone);
    set(&mut interest.curve, flags.curve);
    set(&mut interest.window, flags.window);
    set(&mut interest.budget, flags.budget);
    set(&mut interest.update_bytes, flags.update_bytes);
    set(&mut interest.enter_bytes, flags.enter_bytes);
    set(&mut interest.leave_bytes, flags.leave_bytes);
    for group in &mut scenario.groups {
        group.radius.take_if(|_| flags.radius.is_some());
        group.height_scale.take_if(|_| flags.height_scale.is_some());
        group.cone.take_if(|_| flags.cone.is_some());
        group.budget.take_if(|_| flags.budget.is_some());
    }
}

pub(crate) fn overlay_cells(scenario: &mut Scenario, flags: &CellFlags) {
    let cells = &mut scenario.cells;
    set(&mut cells.count, flags.cells);
    // A longer period than the longest run means the same: never.
    set(&mut cells.balance_every, flags.balance_every.map(|ticks| ticks.min(MAX_TICKS)));
    set(&mut cells.entity_load, flags.entity_load);
    set(&mut cells.ghost_distance, flags.ghost_distance);
    cells.hold |= flags.hold_cells;
    cells.reshape &= !flags.no_reshape;
    if cells.hold {
        scenario.streaming.get_or_insert_default();
    }
}

pub(crate) fn overlay_streaming(scenario: &mut Scenario, flags: &StreamingFlags) {
    if *flags == StreamingFlags::default() {
        return;
    }
    let streaming = scenario.streaming.get_or_insert_default();
    set(&mut streaming.chunk_size, flags.chunk_size);
    set(&mut streaming.load_radius, flags.load_radius);
    set(&mut streaming.unload_radius, flags.unload_radius);
    set(&mut streaming.prefetch_radius, flags.prefetch_radius);
    set(&mut streaming.unload_delay_ms, flags.unload_delay);
    set(&mut streaming.max_loads, flags.max_loads);
    set(&mut streaming.max_unloads, flags.max_unloads);
}

fn overlay_link(scenario: &mut Scenario, &LinkFlags { loss, latency }: &LinkFlags) {
    if loss.is_some() || latency.is_some() {
        let link = scenario.link.get_or_insert_default();
        set(&mut link.loss, loss);
        set(&mut link.latency, latency);
    }
}

fn set<T>(setting: &mut T, flag: Option<impl Into<T>>) {
    if let Some(value) = flag {
        *setting = value.into();
    }
}
