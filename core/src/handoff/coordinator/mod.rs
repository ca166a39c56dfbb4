//! The coordinator's half of the protocol.

mod admission;
mod contact;
mod dead;
mod event;
mod publish;
mod recovery;
mod state;
mod succession;

pub use event::CoordinatorEvent;
pub use state::Coordinator;
