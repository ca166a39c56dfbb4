//! Runs a session from its first tick to its summary.

use std::io::{self, IsTerminal};
use std::mem;

use worldcell_sim::{Frame, Run};

use crate::arguments::OutputFlags;
use crate::capacity;
use crate::capture::Capture;
use crate::console::{self, Progress};
use crate::error::{Error, Result};
use crate::events::EventLog;
use crate::observer::Observer;
use crate::output_file::{self, OutputFile};
use crate::report::Report;
use crate::session::Session;
use crate::summary::{Summary, Tally};

pub(crate) fn play(session: &Session, flags: &OutputFlags) -> Result<()> {
    // Settings are checked before any file is emptied.
    capacity::check_settings(&session.settings)?;
    let mut frames = session.frames()?;
    let mut run = Run::new(&session.settings)?;
    let mut observers = observers(session, flags)?;

    let mut tally = Tally::new(session);
    let [mut frame, mut next] = <[Frame; 2]>::default();
    frames.fill(&mut next);
    for number in 0..session.total_ticks() {
        mem::swap(&mut frame, &mut next);
        let tick = run.step(&frame, || frames.fill(&mut next));
        let tick = tick.map_err(|cause| Error::Tick { tick: number, cause })?;
        capacity::check_tick(&tick)?;
        tally.add(&tick);
        observers.iter_mut().try_for_each(|observer| observer.observe(&tick))?;
    }

    let summary = tally.summary(session, &run);
    observers.into_iter().try_for_each(|mut observer| observer.finish(&summary))?;
    print(&summary, flags)
}

fn observers<'a>(session: &'a Session, flags: &OutputFlags) -> Result<Vec<Box<dyn Observer + 'a>>> {
    let mut observers: Vec<Box<dyn Observer>> = Vec::new();
    if !flags.records_to_stdout() {
        observers.push(Box::new(Progress::new(session.total_ticks())));
    }
    if flags.report.is_some() && session.total_ticks() == 0 {
        return Err(Error::EmptyReport);
    }
    output_file::check_all(&flags.paths(), session.input.as_deref())?;
    if let Some(path) = &flags.capture {
        let file = OutputFile::create("--capture", path, session.input.as_deref())?;
        observers.push(Box::new(Capture { file, session }));
    }
    if let Some(path) = &flags.events {
        let file = OutputFile::create("--events", path, session.input.as_deref())?;
        observers.push(Box::new(EventLog::new(file, session)));
    }
    if let Some(path) = &flags.report {
        let file = OutputFile::create("--report", path, session.input.as_deref())?;
        observers.push(Box::new(Report::new(file, session)));
    }
    Ok(observers)
}

fn print(summary: &Summary, flags: &OutputFlags) -> Result<()> {
    for warning in &summary.warnings {
        console::note("warning", warning);
    }
    let mut out = match flags.records_to_stdout() && !flags.json {
        true => OutputFile::stderr(),
        false => OutputFile::stdout(),
    };
    match flags.json {
        true => out.write_json_line(summary)?,
        false => out.write_text(summary)?,
    }
    out.flush()?;
    if !flags.json && io::stderr().is_terminal() {
        match &flags.report {
            Some(path) => console::note("\nreport", path.display()),
            None => console::note("\ntip", "add --report run.html to see this run on a map"),
        }
    }
    Ok(())
}
