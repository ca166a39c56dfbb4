//! The C ABI of worldcell. Its reference is `include/worldcell.h`, which is generated from the
//! items and comments here. Rust programs use the `worldcell` crate instead.
//!
//! # Safety
//!
//! Every function has the one contract that heads the header: a pointer to the host's memory is
//! null or valid for what its type, size and count say, and an object that a call changes has no
//! other user. The functions only pass that promise on to `abi`, where each dereference has its own
//! argument.

#![allow(non_camel_case_types, reason = "types have the names that they have in C")]
#![allow(unsafe_code, unsafe_op_in_unsafe_fn, clippy::missing_safety_doc, reason = "see above")]
#![deny(improper_ctypes_definitions)]

mod abi;
mod basics;
mod handoff;
mod objects;
mod partition;
mod replica;
mod streaming;
mod world;

pub use abi::{wc_last_error, wc_status};
pub use basics::*;
pub use handoff::*;
pub use objects::*;
pub use partition::*;
pub use replica::*;
pub use streaming::*;
pub use world::*;
