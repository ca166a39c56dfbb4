//! What a cell tells the controller.

use serde::{Deserialize, Serialize, Serializer};

use super::map::Map;
use super::patch::Patch;
use crate::base::check;
use crate::base::error::{Error, Result};
use crate::base::format::Format;
use crate::base::geometry::Rect;
use crate::base::ids::{CellId, SpaceId};
use crate::base::limits::{MAX_CELL_LOAD, MAX_REPORT_BYTES};

const FORMAT: Format = Format { name: "cell report", mark: *b"WCPR", version: 2 };

/// At 20 bytes each, they leave room in [`MAX_REPORT_BYTES`] for the other fields.
pub(super) const MAX_PATCHES: usize = 800;

/// One cell's load, where that load lies, and which chunks the cell has.
///
/// A [`Scanner`](super::Scanner) fills it, and the host adds what only it knows. Its size is
/// bounded whatever the cell holds, and scanning into it again allocates nothing.
///
/// It places the load in at most 800 patches: tight boxes round the entities of a 12 × 12 grid,
/// subdivided wherever one holds more than 1/64 of the load.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub(super) header: Header,
    /// Each patch's load is its share of the cell's.
    pub(super) patches: Vec<Patch>,
}

/// The fields of fixed size. With the patches they are the stored record of version 1, so they
/// never change: a new field goes in `Report`, and is stored as an extension.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Header {
    space: u32,
    cell: u32,
    map_version: u64,
    ready: bool,
    pub(super) load: f32,
    pub(super) is_measured: bool,
    pub(super) entities: u32,
    pub(super) ghosts: u32,
    pub(super) pending_handoffs: u32,
    loaded: Option<[f32; 4]>,
    pub(super) unloaded_area: f64,
}

impl Report {
    /// An empty report to scan into.
    pub fn new() -> Self {
        Self::default()
    }

    /// The space of the cell.
    pub fn space(&self) -> SpaceId {
        SpaceId(self.header.space)
    }

    /// The cell that it describes.
    pub fn cell(&self) -> CellId {
        CellId(self.header.cell)
    }

    /// The version of the map under which it was scanned.
    pub fn map_version(&self) -> u64 {
        self.header.map_version
    }

    /// The measured load if one was set, or else the sum over entities and ghosts.
    pub fn load(&self) -> f32 {
        self.header.load
    }

    /// How many entities the cell owns.
    pub fn entity_count(&self) -> usize {
        self.header.entities as usize
    }

    /// How many ghosts it holds. A scan of logical cells counts them only if they have a load.
    pub fn ghost_count(&self) -> usize {
        self.header.ghosts as usize
    }

    /// Whether the cell may gain area.
    pub fn is_ready(&self) -> bool {
        self.header.ready
    }

    /// Says whether the cell may gain area. A scan sets it to `true`.
    pub fn set_ready(&mut self, ready: bool) {
        self.header.ready = ready;
    }

    /// Replaces the summed load with one that the host measured, which the controller smooths.
    /// The entities' loads then only say how it is shared among them; equally, if all are 0.
    ///
    /// # Errors
    ///
    /// The load is not from 0 to [`MAX_CELL_LOAD`].
    pub fn set_measured_load(&mut self, load: f32) -> Result<()> {
        self.header.load = checked_load(load)?;
        self.header.is_measured = true;
        Ok(())
    }

    /// Counts unfinished handoffs to or from the cell. It is not deleted while there are any.
    pub fn set_pending_handoffs(&mut self, handoffs: u32) {
        self.header.pending_handoffs = handoffs;
    }

    /// Gives the result of the chunk limit scan: a rectangle that is wholly loaded (without area
    /// if there is none), and how much of [`LoadBounds::required`](super::LoadBounds) is not.
    ///
    /// Without this call the cell has no chunk limit.
    ///
    /// # Errors
    ///
    /// An edge is NaN, or the area is not from 0 to 10³⁰.
    pub fn set_chunks(&mut self, loaded: Rect, unloaded_area: f64) -> Result<()> {
        check_chunks(Some(loaded), unloaded_area)?;
        self.header.loaded = Some(loaded.edges());
        self.header.unloaded_area = unloaded_area;
        Ok(())
    }

    /// The report in a versioned, checksummed format, in less than 16 KiB.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write_bytes(&mut bytes);
        bytes
    }

    /// As [`Self::to_bytes`], but replaces the contents of a buffer that can be reused.
    pub fn write_bytes(&self, bytes: &mut Vec<u8>) {
        FORMAT.encode(&(self.header, StoredPatches(&self.patches)), bytes);
    }

    /// Reads what [`Self::to_bytes`] wrote.
    ///
    /// # Errors
    ///
    /// The bytes are truncated, corrupt or of a newer version.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        check::count("bytes of cell report", bytes.len(), MAX_REPORT_BYTES)?;
        let (header, patches): (Header, Vec<([f32; 4], f32)>) = FORMAT.decode(bytes)?;
        let patches =
            patches.iter().map(|&(edges, load)| Patch { rect: Rect::from_edges(edges), load });
        let report = Self { header, patches: patches.collect() };
        report.check().map_err(|error| FORMAT.corrupt(error))?;
        Ok(report)
    }

    fn check(&self) -> Result<()> {
        checked_load(self.header.load)?;
        check_chunks(self.loaded(), self.header.unloaded_area)?;
        check::count("patches", self.patches.len(), MAX_PATCHES)?;
        let mut shares = 0.0;
        for patch in &self.patches {
            patch.rect.checked()?;
            shares += check::fraction("a patch's share", patch.load)?;
        }
        if !self.patches.is_empty() {
            check::within("the sum of the patches' shares", shares, 0.999..=1.001, "1")?;
        }
        Ok(())
    }

    pub(super) fn loaded(&self) -> Option<Rect> {
        self.header.loaded.map(Rect::from_edges)
    }

    pub(super) fn reset(&mut self, map: &Map, cell: CellId) {
        let (space, map_version) = (map.space().0, map.version());
        self.header = Header { space, cell: cell.0, map_version, ready: true, ..Header::default() };
        self.patches.clear();
        self.patches.reserve(MAX_PATCHES);
    }

    /// Copies `other`, allocating at most on the first call.
    pub(super) fn copy_from(&mut self, other: &Self) {
        self.header = other.header;
        self.patches.clear();
        self.patches.reserve(MAX_PATCHES);
        self.patches.extend_from_slice(&other.patches);
    }
}

struct StoredPatches<'a>(&'a [Patch]);

impl Serialize for StoredPatches<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|patch| (patch.rect.edges(), patch.load)))
    }
}

fn checked_load(load: f32) -> Result<f32> {
    check::within("a cell's load", load, 0.0..=MAX_CELL_LOAD, "from 0 to 1e12")
}

fn check_chunks(loaded: Option<Rect>, unloaded_area: f64) -> Result<()> {
    // Whole chunks can reach past the largest coordinate, so any number will do for an edge.
    for edge in loaded.into_iter().flat_map(Rect::edges) {
        check::within("a loaded edge", edge, f32::NEG_INFINITY..=f32::INFINITY, "a number")?;
    }
    if !(0.0..=1e30).contains(&unloaded_area) {
        return Err(Error::invalid("unloaded_area", unloaded_area, "from 0 to 1e30"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fullest() -> Report {
        let most = u32::MAX;
        let header = Header {
            space: most,
            cell: most,
            map_version: u64::MAX,
            entities: most,
            ghosts: most,
            pending_handoffs: most,
            loaded: Some([0.0; 4]),
            ..Header::default()
        };
        let patch = Patch { rect: Rect::default(), load: 1.0 / MAX_PATCHES as f32 };
        Report { header, patches: vec![patch; MAX_PATCHES] }
    }

    #[test]
    fn the_fullest_report_fits_the_limit() {
        let bytes = fullest().to_bytes();
        assert!(bytes.len() < MAX_REPORT_BYTES);
        assert_eq!(Report::from_bytes(&bytes), Ok(fullest()));
    }

    #[test]
    fn impossible_values_with_a_right_checksum_are_refused() {
        let faults: [fn(&mut Report); 7] = [
            |report| report.header.load = f32::NAN,
            |report| report.header.unloaded_area = -1.0,
            |report| report.header.loaded = Some([f32::NAN; 4]),
            |report| report.patches[3].rect.min_x = 1.0,
            |report| report.patches[3].load = -0.0001,
            |report| report.patches[3].load = 0.5,
            |report| report.patches.push(Patch { rect: Rect::default(), load: 0.0 }),
        ];
        for fault in faults {
            let mut report = fullest();
            fault(&mut report);
            let message = Report::from_bytes(&report.to_bytes()).unwrap_err().to_string();
            assert!(message.contains("corrupt"), "{message}");
        }
    }
}
