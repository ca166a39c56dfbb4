//! The plugin between real server and client apps, over links that lose, delay and reorder.

mod budget;
#[path = "../../../../tests/compat/bevy/plugin_0_2.rs"]
mod compat_0_2;
#[path = "../../../../tests/compat/bevy/heights_0_2.rs"]
mod compat_heights_0_2;
mod delivery;
mod game;
mod visibility;
