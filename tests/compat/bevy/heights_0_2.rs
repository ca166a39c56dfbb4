//! Heights, ranges and caps in release 0.2 of `worldcell-bevy`.

use bevy::prelude::Entity;
use worldcell_bevy::{Tracked, Witness};

#[test]
fn the_settings_are_read_back() {
    let witness = Witness::on(Entity::PLACEHOLDER).height_scale(2.0).max_entities(Some(9));
    assert_eq!((witness.height_scale, witness.max_entities), (2.0, Some(9)));
    assert_eq!(Tracked::new().range(Some(5.0)).range, Some(5.0));
}
