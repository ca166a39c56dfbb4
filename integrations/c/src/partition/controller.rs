//! The controller, which turns reports into plans and applies them.

use worldcell::CellId;
use worldcell::partition::{Controller, LoadBounds, SplitId};

use crate::abi::{Record, Slot, ask, call, create, free, lend, open, read, wc_status};
use crate::{
    wc_bool, wc_cell_id, wc_controller, wc_map, wc_partition_config, wc_plan, wc_rect, wc_report,
    wc_split_id,
};

/// What a cell has loaded, and what it should have.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_load_bounds {
    /// The cell's rectangle in the map.
    pub logical: wc_rect,
    /// What it needs now: `logical` plus the ghost margin, clipped to the space.
    pub required: wc_rect,
    /// What it should hold loaded: `required` plus a look-ahead.
    pub interest: wc_rect,
    /// Whether it reports chunks.
    pub has_loaded: wc_bool,
    /// If so, what it last reported as wholly loaded.
    pub loaded: wc_rect,
    /// The ghost distance.
    pub ghost_margin: f32,
}

impl Record for wc_load_bounds {}

impl From<LoadBounds> for wc_load_bounds {
    fn from(bounds: LoadBounds) -> Self {
        Self {
            logical: bounds.logical.into(),
            required: bounds.required.into(),
            interest: bounds.interest.into(),
            has_loaded: bounds.loaded.is_some().into(),
            loaded: bounds.loaded.unwrap_or_default().into(),
            ghost_margin: bounds.ghost_margin,
        }
    }
}

/// Makes a controller that takes charge of a copy of a new or a stored map.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_controller_new(
    map: Option<&wc_map>,
    config: *const wc_partition_config,
    controller: Option<&mut *mut wc_controller>,
) -> wc_status {
    create(controller, || Ok(Controller::new(open(map)?.clone(), read(config)?.build()?)?))
}

/// Frees a controller that `wc_controller_new` made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_controller_free(controller: Option<&mut wc_controller>) -> wc_status {
    free(controller)
}

/// Lends the controller's map.
#[unsafe(no_mangle)]
pub extern "C" fn wc_controller_map(
    controller: Option<&wc_controller>,
    map: Option<&mut *const wc_map>,
) -> wc_status {
    ask(controller, map, |_| Ok(lend(controller)))
}

/// A cell's load: summed, or measured and smoothed, and shifted by the plans applied since.
#[unsafe(no_mangle)]
pub extern "C" fn wc_controller_load(
    controller: Option<&wc_controller>,
    cell: wc_cell_id,
    load: Option<&mut f32>,
) -> wc_status {
    ask(controller, load, |controller| Ok(controller.load(CellId(cell))?))
}

/// A cell's rectangles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_controller_load_bounds(
    controller: Option<&wc_controller>,
    cell: wc_cell_id,
    bounds: *mut wc_load_bounds,
    size: usize,
) -> wc_status {
    call(controller, |controller| {
        Slot::new(bounds, size)?.put(controller.load_bounds(CellId(cell))?.into())
    })
}

/// Takes a cell's latest report. Each call is one step of smoothing.
#[unsafe(no_mangle)]
pub extern "C" fn wc_controller_report(
    controller: Option<&mut wc_controller>,
    report: Option<&wc_report>,
) -> wc_status {
    call(controller, |controller| Ok(controller.report(open(report)?)?))
}

/// Plans one round from the latest reports, and changes only `plan`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_controller_evaluate(
    controller: Option<&wc_controller>,
    plan: Option<&mut wc_plan>,
) -> wc_status {
    call(controller, |controller| open(plan).map(|plan| controller.evaluate_into(plan)))
}

/// Moves the splits and deletes the cells that have retired. A plan for an earlier map is refused.
#[unsafe(no_mangle)]
pub extern "C" fn wc_controller_apply(
    controller: Option<&mut wc_controller>,
    plan: Option<&wc_plan>,
) -> wc_status {
    call(controller, |controller| Ok(controller.apply(open(plan)?)?))
}

/// Recomputes every cell's load bounds from the latest reports, and moves nothing.
#[unsafe(no_mangle)]
pub extern "C" fn wc_controller_update_ranges(controller: Option<&mut wc_controller>) -> wc_status {
    call(controller, |controller| {
        controller.update_ranges();
        Ok(())
    })
}

/// Pins a split where it is, or frees it.
#[unsafe(no_mangle)]
pub extern "C" fn wc_controller_set_pinned(
    controller: Option<&mut wc_controller>,
    split: wc_split_id,
    pinned: wc_bool,
) -> wc_status {
    call(controller, |controller| Ok(controller.set_pinned(SplitId(split), pinned != 0)?))
}

/// Moves a split within its rectangle, pinned or not. No rule of balancing applies.
#[unsafe(no_mangle)]
pub extern "C" fn wc_controller_move_split(
    controller: Option<&mut wc_controller>,
    split: wc_split_id,
    position: f32,
) -> wc_status {
    call(controller, |controller| Ok(controller.move_split(SplitId(split), position)?))
}

/// Allows or stops a cell's offloading. Splits move all the same; its entities wait.
#[unsafe(no_mangle)]
pub extern "C" fn wc_controller_set_offloading(
    controller: Option<&mut wc_controller>,
    cell: wc_cell_id,
    offloading: wc_bool,
) -> wc_status {
    call(controller, |controller| Ok(controller.set_offloading(CellId(cell), offloading != 0)?))
}

/// Adds a cell beside the load. It has no area until it reports that it is ready.
#[unsafe(no_mangle)]
pub extern "C" fn wc_controller_add_cell(
    controller: Option<&mut wc_controller>,
    cell: wc_cell_id,
) -> wc_status {
    call(controller, |controller| Ok(controller.add_cell(CellId(cell))?))
}

/// Starts to shrink a cell. A later plan deletes it, once it is empty.
#[unsafe(no_mangle)]
pub extern "C" fn wc_controller_retire_cell(
    controller: Option<&mut wc_controller>,
    cell: wc_cell_id,
) -> wc_status {
    call(controller, |controller| Ok(controller.retire_cell(CellId(cell))?))
}

/// Lets a retiring cell take part in balancing again.
#[unsafe(no_mangle)]
pub extern "C" fn wc_controller_cancel_retirement(
    controller: Option<&mut wc_controller>,
    cell: wc_cell_id,
) -> wc_status {
    call(controller, |controller| Ok(controller.cancel_retirement(CellId(cell))?))
}

/// Removes a dead cell at once, and gives its area to its neighbours.
#[unsafe(no_mangle)]
pub extern "C" fn wc_controller_remove_cell(
    controller: Option<&mut wc_controller>,
    cell: wc_cell_id,
) -> wc_status {
    call(controller, |controller| Ok(controller.remove_cell(CellId(cell))?))
}
