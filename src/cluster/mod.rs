//! The commands that run one world on many processes.
//!
//! Every cell computes the whole scenario, and moves only the entities that it owns. The
//! coordinator keeps the scenario's clock. `cluster` starts them all, and like `census` it learns
//! what it reports only from their messages.

mod arguments;
mod broker;
mod cell;
mod census;
mod children;
mod coordinator;
mod description;
mod director;
mod error;
mod launch;
mod messages;
mod output;
mod process;
mod script;
mod summary;
mod tally;
mod watch;

pub(crate) use arguments::ClusterCommand;
pub(crate) use error::ClusterError;

use crate::error::Result;

pub(crate) fn run(command: &ClusterCommand) -> Result<()> {
    match command {
        ClusterCommand::Cluster(flags) => launch::run(flags),
        ClusterCommand::Coordinator(flags) => coordinator::run(flags),
        ClusterCommand::Cell(flags) => cell::run(flags),
        ClusterCommand::Census(flags) => census::run(flags),
        ClusterCommand::Broker => broker::keep(),
    }
}
