//! Load reports, for a host that uses the controller without a world.

use worldcell::CellId;
use worldcell::partition::{Columns, Offload, Report, Scanner};

use crate::abi::{
    Array, Outcome, Record, Settings, ask, call, create, free, init, open, read, slice, wc_status,
};
use crate::{wc_bool, wc_cell_id, wc_map, wc_partition_config, wc_rect, wc_report, wc_scanner};

/// A scanner, and the buffers that a Rust host would keep beside it.
pub(crate) struct HostedScanner {
    scanner: Scanner,
    owners: Vec<CellId>,
    offloads: Vec<Offload>,
}

/// The host's entities as arrays of equal length, one slot an entity.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_columns {
    /// The size of this struct, which `wc_columns_init` sets.
    pub size: u32,
    /// Leave it as it is.
    pub reserved: u32,
    /// The number of slots.
    pub count: usize,
    /// Positions on x.
    pub xs: *const f32,
    /// Positions on y.
    pub ys: *const f32,
    /// The part of one process that each keeps busy.
    pub loads: *const f32,
    /// Each slot's owner, or `WC_NO_CELL` for an unused slot. Default null: the scanned cell owns
    /// them all.
    pub owners: *const wc_cell_id,
}

impl Record for wc_columns {}

// SAFETY: It starts with its size, and holds only numbers and raw pointers.
unsafe impl Settings for wc_columns {}

impl Default for wc_columns {
    fn default() -> Self {
        let (size, none) = (size_of::<Self>() as u32, std::ptr::null());
        Self { size, reserved: 0, count: 0, xs: none, ys: none, loads: none, owners: none.cast() }
    }
}

impl wc_columns {
    unsafe fn build(self, owners: &mut Vec<CellId>) -> Outcome<Columns<'_>> {
        let (xs, ys) = (slice(self.xs, self.count, "xs")?, slice(self.ys, self.count, "ys")?);
        let columns = Columns::new(xs, ys, slice(self.loads, self.count, "loads")?);
        if self.owners.is_null() {
            return Ok(columns);
        }
        owners.clear();
        owners.extend(slice(self.owners, self.count, "owners")?.iter().copied().map(CellId));
        Ok(columns.owners(owners))
    }
}

/// A slot whose entity should change owner.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_partition_offload {
    /// Its place in the columns.
    pub index: usize,
    /// Its present owner.
    pub from: wc_cell_id,
    /// The cell that it lies in.
    pub to: wc_cell_id,
}

impl Record for wc_partition_offload {}

/// Fills a `wc_columns` with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_columns_init(columns: *mut wc_columns, size: usize) -> wc_status {
    init(columns, size)
}

/// Makes a scanner with the ghost and offload settings of `config`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_scanner_new(
    config: *const wc_partition_config,
    scanner: Option<&mut *mut wc_scanner>,
) -> wc_status {
    create(scanner, || {
        Ok(HostedScanner {
            scanner: Scanner::new(&read(config)?.build()?)?,
            owners: Vec::new(),
            offloads: Vec::new(),
        })
    })
}

/// Frees a scanner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_scanner_free(scanner: Option<&mut wc_scanner>) -> wc_status {
    free(scanner)
}

/// Scans what one cell holds into `report`. The slots of other owners are its ghosts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_scanner_scan_cell(
    scanner: Option<&mut wc_scanner>,
    map: Option<&wc_map>,
    cell: wc_cell_id,
    columns: *const wc_columns,
    report: Option<&mut wc_report>,
) -> wc_status {
    call(scanner, |HostedScanner { scanner, owners, .. }| {
        let (map, report) = (open(map)?, open(report)?);
        Ok(scanner.scan_cell(map, CellId(cell), read(columns)?.build(owners)?, report)?)
    })
}

/// Lists the slots that should change owner. The columns must have owners.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_scanner_offloads(
    scanner: Option<&mut wc_scanner>,
    map: Option<&wc_map>,
    columns: *const wc_columns,
    offloads: *mut wc_partition_offload,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(scanner, |HostedScanner { scanner, owners, offloads: found }| {
        let array = Array::of_records(offloads, size, capacity, count)?;
        scanner.offloads(open(map)?, read(columns)?.build(owners)?, found)?;
        array.fill(found.iter().map(|slot| wc_partition_offload {
            index: slot.index,
            from: slot.from.0,
            to: slot.to.0,
        }))
    })
}

/// Makes an empty report to scan into.
#[unsafe(no_mangle)]
pub extern "C" fn wc_report_new(report: Option<&mut *mut wc_report>) -> wc_status {
    create(report, || Ok(Report::new()))
}

/// Reads what `wc_report_to_bytes` wrote.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_report_from_bytes(
    bytes: *const u8,
    length: usize,
    report: Option<&mut *mut wc_report>,
) -> wc_status {
    create(report, || Ok(Report::from_bytes(slice(bytes, length, "bytes")?)?))
}

/// Frees a report.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_report_free(report: Option<&mut wc_report>) -> wc_status {
    free(report)
}

/// Writes the report in a versioned, checksummed format, in less than 16 KiB.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_report_to_bytes(
    report: Option<&wc_report>,
    bytes: *mut u8,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(report, |report| Array::new(bytes, capacity, count)?.fill(report.to_bytes()))
}

/// The cell that it describes.
#[unsafe(no_mangle)]
pub extern "C" fn wc_report_cell(
    report: Option<&wc_report>,
    cell: Option<&mut wc_cell_id>,
) -> wc_status {
    ask(report, cell, |report| Ok(report.cell().0))
}

/// The measured load if one was set, or else the sum over entities and ghosts.
#[unsafe(no_mangle)]
pub extern "C" fn wc_report_load(report: Option<&wc_report>, load: Option<&mut f32>) -> wc_status {
    ask(report, load, |report| Ok(report.load()))
}

/// Says whether the cell may gain area. A scan sets it to true.
#[unsafe(no_mangle)]
pub extern "C" fn wc_report_set_ready(report: Option<&mut wc_report>, ready: wc_bool) -> wc_status {
    call(report, |report| {
        report.set_ready(ready != 0);
        Ok(())
    })
}

/// Replaces the summed load with one that the host measured, which the controller smooths.
#[unsafe(no_mangle)]
pub extern "C" fn wc_report_set_measured_load(
    report: Option<&mut wc_report>,
    load: f32,
) -> wc_status {
    call(report, |report| Ok(report.set_measured_load(load)?))
}

/// Counts unfinished handoffs to or from the cell. It is not deleted while there are any.
#[unsafe(no_mangle)]
pub extern "C" fn wc_report_set_pending_handoffs(
    report: Option<&mut wc_report>,
    handoffs: u32,
) -> wc_status {
    call(report, |report| {
        report.set_pending_handoffs(handoffs);
        Ok(())
    })
}

/// Gives the result of `wc_streamer_coverage`. Without this call the cell has no chunk limit.
#[unsafe(no_mangle)]
pub extern "C" fn wc_report_set_chunks(
    report: Option<&mut wc_report>,
    loaded: wc_rect,
    unloaded_area: f64,
) -> wc_status {
    call(report, |report| Ok(report.set_chunks(loaded.into(), unloaded_area)?))
}
