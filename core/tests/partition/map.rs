//! The map's geometry and its bytes.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::partition::{Config, Map, Report, Reshaping};
use worldcell::{Axis, CellId, Rect, SpaceId};

use crate::space::{BOUNDS, Space};

fn equal_cells(cells: usize) -> Map {
    Map::new(SpaceId(3), BOUNDS, cells).unwrap()
}

#[test]
fn any_number_of_cells_get_equal_areas() {
    for cells in (1..40).chain([255, 1000, 4096]) {
        let map = equal_cells(cells);
        assert!(map.cells().eq((0..cells as u32).map(CellId)));
        for cell in map.cells() {
            let share = map.rect(cell).unwrap().area() / BOUNDS.area() * cells as f64;
            assert!((share - 1.0).abs() < 1e-4, "cell {cell} of {cells}: {share}");
        }
    }
    let axes: Vec<_> = equal_cells(4).splits().map(|split| split.axis).collect();
    assert_eq!(axes, [Axis::X, Axis::Y, Axis::Y]);
}

#[test]
fn a_point_on_a_split_is_upper_and_one_outside_goes_to_the_nearest_cell() {
    let map = equal_cells(4);
    assert_eq!(map.cell_at(0.0, 0.0), CellId(3));
    assert_eq!(map.cell_at(-0.0, -1e-30), CellId(2));
    assert_eq!(map.cell_at(-1e7, 1e7), CellId(1));
    assert_eq!(map.cell_at(4000.0, -4000.0), CellId(2));
}

#[test]
fn nearby_cells_equal_brute_force() {
    let mut rng = Pcg64::seed_from_u64(1);
    let map = equal_cells(37);
    for _ in 0..2000 {
        let [x, y] = [(); 2].map(|()| rng.random_range(-6000.0..6000.0f32));
        let distance = rng.random_range(0.0..2000.0);
        let mut near: Vec<_> = map.cells_near(x, y, distance).collect();
        near.sort();
        let expected = map.cells().filter(|&cell| {
            let own = map.territory(cell).unwrap().unwrap();
            (x - x.clamp(own.min_x, own.max_x)).hypot(y - y.clamp(own.min_y, own.max_y)) <= distance
        });
        assert_eq!(near, expected.collect::<Vec<_>>());
        assert!(near.contains(&map.cell_at(x, y)));
    }
}

#[test]
fn an_entity_is_offloaded_only_past_the_margin() {
    let map = equal_cells(2);
    assert_eq!(map.offload_target(CellId(0), 4.9, 0.0, 5.0), None);
    assert_eq!(map.offload_target(CellId(0), 5.1, 0.0, 5.0), Some(CellId(1)));
    assert_eq!(map.offload_target(CellId(0), -9000.0, 9000.0, 5.0), None);
    assert_eq!(map.offload_target(CellId(9), -1.0, 0.0, 5.0), Some(CellId(0)));
}

#[test]
fn bad_bounds_and_counts_are_refused() {
    for (bounds, cells) in [
        (BOUNDS, 0),
        (BOUNDS, 4097),
        (BOUNDS, usize::MAX),
        (Rect::new(0.0, 0.0, 0.0, 1.0), 1),
        (Rect::new(0.0, 0.0, f32::NAN, 1.0), 1),
    ] {
        assert!(Map::new(SpaceId(0), bounds, cells).is_err(), "{bounds:?}, {cells}");
    }
}

#[test]
fn bytes_round_trip_and_damage_is_refused() {
    for cells in [1, 7, 4096] {
        let map = equal_cells(cells);
        assert_eq!(Map::from_bytes(&map.to_bytes()), Ok(map));
    }
    let bytes = equal_cells(7).to_bytes();
    for at in 0..bytes.len() {
        assert!(Map::from_bytes(&bytes[..at]).unwrap_err().to_string().contains("truncated"));
        let mut damaged = bytes.clone();
        damaged[at] ^= 4;
        assert!(Map::from_bytes(&damaged).is_err());
    }
}

/// Stored bytes as a later release might write them: version 2, with one more field.
fn with_extension(bytes: &[u8], required_as: Option<&str>) -> Vec<u8> {
    let body = postcard::to_extend(&(77u32, required_as, &[1u8, 2, 3][..]), bytes[14..].to_vec());
    let body = body.unwrap();
    let [length, checksum] = [body.len() as u32, crc32fast::hash(&body)].map(u32::to_le_bytes);
    [&bytes[..4], &[2, 0], &length, &checksum, &body].concat()
}

#[test]
fn maps_and_reports_are_written_as_version_1_and_read_with_extensions() {
    let mut space = Space::road(4, 0.0, Config::new().reshaping(Reshaping::new()));
    let mut report = Report::new();
    assert!(space.round_with(|it, _| report = it.clone()).reshape().is_some());
    let (map_bytes, report_bytes) = (space.map().to_bytes(), report.to_bytes());
    assert_eq!([&map_bytes[4..6], &report_bytes[4..6]], [[1, 0]; 2]);

    assert_eq!(Map::from_bytes(&with_extension(&map_bytes, None)).as_ref(), Ok(space.map()));
    assert_eq!(Report::from_bytes(&with_extension(&report_bytes, None)), Ok(report));
    for error in [
        Map::from_bytes(&with_extension(&map_bytes, Some("wormholes"))).unwrap_err(),
        Report::from_bytes(&with_extension(&report_bytes, Some("wormholes"))).unwrap_err(),
    ] {
        assert!(error.to_string().contains("wormholes"), "{error}");
    }
}
