//! The version, and the plain types that every part speaks of.

use std::ffi::c_char;

use bytemuck::{Pod, Zeroable};
use worldcell::{Rect, limits};

/// The release that this header is from, as `major * 1000000 + minor * 1000 + patch`.
pub const WC_VERSION: u32 = 2000;
/// The most objects that a process can have at once. What is lent does not count.
pub const WC_MAX_OBJECTS: u32 = 262_144;
/// In place of a cell, where there is none.
pub const WC_NO_CELL: wc_cell_id = 0xFFFF_FFFF;
/// The most viewpoints of one witness, besides its own circle.
pub const WC_MAX_VIEWPOINTS: u32 = 8;
/// The most detail levels, which is one more than the thresholds between them.
pub const WC_MAX_DETAIL_LEVELS: u32 = 4;
/// The most entities that one client may be told to retain.
pub const WC_MAX_RETAINED: u32 = 1_048_576;
/// The most events emitted in one tick, or waiting for one witness.
pub const WC_MAX_EVENTS: u32 = 65_536;
/// The longest payload of an event.
pub const WC_MAX_EVENT_PAYLOAD_BYTES: u32 = 65_535;
/// The largest height scale.
pub const WC_MAX_HEIGHT_SCALE: u32 = 1_000_000;

// The header can hold only literals.
const _: () = assert!(
    WC_MAX_VIEWPOINTS as usize == limits::MAX_VIEWPOINTS
        && WC_MAX_DETAIL_LEVELS as usize == limits::MAX_DETAIL_LEVELS
        && WC_MAX_RETAINED as usize == limits::MAX_RETAINED
        && WC_MAX_EVENTS as usize == limits::MAX_EVENTS
        && WC_MAX_EVENT_PAYLOAD_BYTES as usize == limits::MAX_EVENT_PAYLOAD_BYTES
        && WC_MAX_HEIGHT_SCALE as f32 == limits::MAX_HEIGHT_SCALE
);

/// False if 0, and otherwise true. The library writes 0 or 1.
pub type wc_bool = u32;
/// The same in one byte, for arrays.
pub type wc_flag = u8;
/// An entity in one world. It is never 0, and goes stale when the entity despawns. Its low 32 bits
/// are a small number, unique among live entities, for indexing the host's own arrays.
pub type wc_entity_id = u64;
/// One client's viewpoint in one world. It is never 0, and its low 32 bits are an index too.
pub type wc_witness_id = u64;
/// A cell of a space.
pub type wc_cell_id = u32;

/// A rectangle on the ground plane. This struct never grows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct wc_rect {
    /// The lower edge on x.
    pub min_x: f32,
    /// The lower edge on y.
    pub min_y: f32,
    /// The upper edge on x.
    pub max_x: f32,
    /// The upper edge on y.
    pub max_y: f32,
}

impl From<wc_rect> for Rect {
    fn from(rect: wc_rect) -> Self {
        Self::new(rect.min_x, rect.min_y, rect.max_x, rect.max_y)
    }
}

impl From<Rect> for wc_rect {
    fn from(Rect { min_x, min_y, max_x, max_y }: Rect) -> Self {
        Self { min_x, min_y, max_x, max_y }
    }
}

/// A point, a direction or a velocity in space. This struct never grows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct wc_vec3 {
    /// The first coordinate of the ground plane.
    pub x: f32,
    /// The second.
    pub y: f32,
    /// The height.
    pub z: f32,
}

impl From<wc_vec3> for [f32; 3] {
    fn from(wc_vec3 { x, y, z }: wc_vec3) -> Self {
        [x, y, z]
    }
}

impl From<[f32; 3]> for wc_vec3 {
    fn from([x, y, z]: [f32; 3]) -> Self {
        Self { x, y, z }
    }
}

/// The release of the library that is running, in the form of `WC_VERSION`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_version() -> u32 {
    WC_VERSION
}

/// The same as text, such as "0.2.0". It is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn wc_version_string() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
