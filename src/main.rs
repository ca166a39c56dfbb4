//! The `worldcell` command.

mod arguments;
mod capacity;
mod cluster;
mod console;
mod error;
mod events;
mod json;
mod observer;
mod output_file;
mod play;
mod report;
mod session;
mod summary;
mod values;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::{Arguments, Command};
use crate::error::Result;
use crate::session::Session;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match run(Arguments::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as with `| head`.
        Err(error) if error.is_closed_pipe() => ExitCode::SUCCESS,
        Err(error) => {
            console::note("error", error);
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Simulate(simulate) => play::play(&Session::simulate(&simulate)?, &simulate.output),
        Command::Replay(replay) => play::play(&Session::replay(&replay)?, &replay.output),
        Command::Cluster(command) => cluster::run(&command),
    }
}
