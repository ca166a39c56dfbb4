//! The partition map and its controller, through the public API.

mod map;
