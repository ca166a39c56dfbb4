//! The partition map and its controller, through the public API.

mod cases;
mod chunks;
mod coordinator;
mod elastic;
mod families;
mod hot_spot;
mod map;
mod operator;
mod reshape;
mod rules;
mod scan;
mod space;
