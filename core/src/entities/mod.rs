//! The entities: their columns by slot, what ties them together, and their order in space.

mod columns;
pub(crate) mod index;
mod rules;
mod settings;

pub(crate) use columns::{Entities, Identity, flag, put};
pub(crate) use rules::{Rules, toggle_group};
pub(crate) use settings::{EntitySettings, Sizes};
