//! What the command says on standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use worldcell_sim::Tick;

use crate::error::Result;
use crate::observer::Observer;

/// Unlike `eprintln!`, this does not panic if standard error is closed or full.
pub(crate) fn note(label: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{label}: {message}");
}

/// A bar that appears on a terminal once a run has lasted a moment.
pub(crate) struct Progress {
    bar: ProgressBar,
    hidden_until: Option<Instant>,
}

impl Progress {
    pub(crate) fn new(ticks: u64) -> Self {
        let style =
            ProgressStyle::with_template("tick {human_pos} of {human_len} {wide_bar} {eta} left")
                .expect("the template is valid");
        let bar = ProgressBar::with_draw_target(Some(ticks), ProgressDrawTarget::hidden());
        Self {
            bar: bar.with_style(style).with_finish(ProgressFinish::AndClear),
            hidden_until: Some(Instant::now() + Duration::from_millis(300)),
        }
    }

    pub(crate) fn show(&mut self, ticks_done: u64) {
        if self.hidden_until.take_if(|time| *time <= Instant::now()).is_some() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.set_position(ticks_done);
    }
}

impl Observer for Progress {
    fn observe(&mut self, tick: &Tick<'_>) -> Result<()> {
        self.show(tick.number + 1);
        Ok(())
    }
}
