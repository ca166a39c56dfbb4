//! Which cell owns each point.

use worldcell::partition::Map;
use worldcell::{Axis, CellId, SpaceId};

use crate::abi::{Array, Record, ask, call, create, free, slice, some, wc_status};
use crate::{wc_bool, wc_cell_id, wc_map, wc_rect};

/// A split of a space. It keeps its id for as long as it exists.
pub type wc_split_id = u32;

/// One of the ground plane's two axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_axis {
    /// The first coordinate.
    X = 0,
    /// The second coordinate.
    Y = 1,
}

impl From<Axis> for wc_axis {
    fn from(axis: Axis) -> Self {
        match axis {
            Axis::X => Self::X,
            Axis::Y => Self::Y,
        }
    }
}

/// A line that cuts a rectangle in two. A point on it belongs to the upper side.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_split {
    /// Its id.
    pub id: wc_split_id,
    /// The coordinate that it compares.
    pub axis: wc_axis,
    /// Where it lies on that axis.
    pub position: f32,
    /// Whether balancing leaves it alone.
    pub pinned: wc_bool,
    /// The rectangle that it cuts.
    pub rect: wc_rect,
}

impl Record for wc_split {}

/// Cuts `bounds` into cells of equal area, whose ids count from 0. The first cut is on x, and the
/// axes then alternate.
#[unsafe(no_mangle)]
pub extern "C" fn wc_map_new(
    space: u32,
    bounds: wc_rect,
    cells: usize,
    map: Option<&mut *mut wc_map>,
) -> wc_status {
    create(map, || Ok(Map::new(SpaceId(space), bounds.into(), cells)?))
}

/// Reads what `wc_map_to_bytes` wrote.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_map_from_bytes(
    bytes: *const u8,
    length: usize,
    map: Option<&mut *mut wc_map>,
) -> wc_status {
    create(map, || Ok(Map::from_bytes(slice(bytes, length, "bytes")?)?))
}

/// Frees a map that was not lent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_map_free(map: Option<&mut wc_map>) -> wc_status {
    free(map)
}

/// Writes the map in a versioned, checksummed format.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_map_to_bytes(
    map: Option<&wc_map>,
    bytes: *mut u8,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(map, |map| Array::new(bytes, capacity, count)?.fill(map.to_bytes()))
}

/// The space that this map cuts up.
#[unsafe(no_mangle)]
pub extern "C" fn wc_map_space(map: Option<&wc_map>, space: Option<&mut u32>) -> wc_status {
    ask(map, space, |map| Ok(map.space().0))
}

/// The rectangle that the cells tile.
#[unsafe(no_mangle)]
pub extern "C" fn wc_map_bounds(map: Option<&wc_map>, bounds: Option<&mut wc_rect>) -> wc_status {
    ask(map, bounds, |map| Ok(map.bounds().into()))
}

/// A number that starts at 1 and rises with every change.
#[unsafe(no_mangle)]
pub extern "C" fn wc_map_version(map: Option<&wc_map>, version: Option<&mut u64>) -> wc_status {
    ask(map, version, |map| Ok(map.version()))
}

/// Lists the cells, by ascending id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_map_cells(
    map: Option<&wc_map>,
    cells: *mut wc_cell_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(map, |map| Array::new(cells, capacity, count)?.fill(map.cells().map(|cell| cell.0)))
}

/// Lists the splits, each before those inside it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_map_splits(
    map: Option<&wc_map>,
    splits: *mut wc_split,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(map, |map| {
        let records = map.splits().map(|split| wc_split {
            id: split.id.0,
            axis: split.axis.into(),
            position: split.position,
            pinned: split.pinned.into(),
            rect: split.rect.into(),
        });
        Array::of_records(splits, size, capacity, count)?.fill(records)
    })
}

/// An id above every one that this space has used.
#[unsafe(no_mangle)]
pub extern "C" fn wc_map_next_cell_id(
    map: Option<&wc_map>,
    cell: Option<&mut wc_cell_id>,
) -> wc_status {
    ask(map, cell, |map| Ok(map.next_cell_id().0))
}

/// Whether the cell is in the map and giving up its area.
#[unsafe(no_mangle)]
pub extern "C" fn wc_map_is_retiring(
    map: Option<&wc_map>,
    cell: wc_cell_id,
    retiring: Option<&mut wc_bool>,
) -> wc_status {
    ask(map, retiring, |map| Ok(map.is_retiring(CellId(cell)).into()))
}

/// Whether the cell is in the map and may hand entities over.
#[unsafe(no_mangle)]
pub extern "C" fn wc_map_is_offloading(
    map: Option<&wc_map>,
    cell: wc_cell_id,
    offloading: Option<&mut wc_bool>,
) -> wc_status {
    ask(map, offloading, |map| Ok(map.is_offloading(CellId(cell)).into()))
}

/// A cell's part of the bounds. It may have no area.
#[unsafe(no_mangle)]
pub extern "C" fn wc_map_rect(
    map: Option<&wc_map>,
    cell: wc_cell_id,
    rect: Option<&mut wc_rect>,
) -> wc_status {
    ask(map, rect, |map| Ok(map.rect(CellId(cell))?.into()))
}

/// The points that a cell owns, from each lower edge up to but not including the upper one. Edges
/// on the bounds are infinite. A cell without area gives `WC_NONE`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_map_territory(
    map: Option<&wc_map>,
    cell: wc_cell_id,
    rect: Option<&mut wc_rect>,
) -> wc_status {
    ask(map, rect, |map| Ok(some(map.territory(CellId(cell))?)?.into()))
}

/// The cell that owns a point; outside the bounds, the nearest.
#[unsafe(no_mangle)]
pub extern "C" fn wc_map_cell_at(
    map: Option<&wc_map>,
    x: f32,
    y: f32,
    cell: Option<&mut wc_cell_id>,
) -> wc_status {
    ask(map, cell, |map| Ok(map.cell_at(x, y).0))
}

/// Lists the cells that are at most `distance` from a point, its owner among them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_map_cells_near(
    map: Option<&wc_map>,
    x: f32,
    y: f32,
    distance: f32,
    cells: *mut wc_cell_id,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(map, |map| {
        Array::new(cells, capacity, count)?.fill(map.cells_near(x, y, distance).map(|cell| cell.0))
    })
}

/// The cell to which `owner` should hand an entity at this point, or `WC_NONE`. An entity stays
/// until it is `margin` past a border.
#[unsafe(no_mangle)]
pub extern "C" fn wc_map_offload_target(
    map: Option<&wc_map>,
    owner: wc_cell_id,
    x: f32,
    y: f32,
    margin: f32,
    target: Option<&mut wc_cell_id>,
) -> wc_status {
    ask(map, target, |map| Ok(some(map.offload_target(CellId(owner), x, y, margin))?.0))
}
