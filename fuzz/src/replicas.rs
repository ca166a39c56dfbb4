//! A replicated game with every form of field.

use worldcell::{Entity, EntityId, GameEvent, GroupId, World};
use worldcell_replica::{Audience, Client, Field, Kind, Schema, Server, replicated};

use crate::Input;

replicated! {
    #[derive(Debug, Default, PartialEq)]
    pub struct Thing {
        pub at: [f32; 3] = Field::position_3d(1.0 / 64.0).extrapolate(20),
        pub is_lit: bool = Field::bool(),
        pub heading: f32 = Field::angle(7),
        pub sway: f32 = Field::float(-4.0, 4.0, 0.25),
        pub target: Option<u64> = Field::reference(),
        pub name: Vec<u8> = Field::bytes(2000),
        pub purse: Vec<u8> = Field::bytes(300).audience(Audience::Owner),
        pub orders: u8 = Field::integer(0, 200).audience(Audience::Group),
    }
}

/// [`Thing`], and two kinds of other shapes.
pub fn schema() -> Schema {
    let rock = Kind::new("rock").field("at", Field::position(0.01));
    let score = Kind::new("score").field("points", Field::integer(i64::MIN, i64::MAX));
    Schema::new().with::<Thing>().and_then(|it| it.with_kind(rock)?.with_kind(score)).unwrap()
}

/// Changes one of these owned entities, or spawns one under a key from 1 to 15.
pub fn play(server: &mut Server, world: &mut World, owned: &[EntityId], input: &mut Input) {
    let (key, number) = (input.below(16) as u64, input.byte());
    let Some(entity) = input.pick(owned).filter(|_| key == 0 || world.entity_by_key(key).is_some())
    else {
        if let Ok(entity) = world.spawn(Entity::at(f32::from(number / 8), 0.0).key(key.max(1))) {
            server.insert(world, entity, usize::from(number % 5).saturating_sub(2)).unwrap();
        }
        return;
    };
    let mut thing: Thing = server.get(world, entity).unwrap_or_default();
    match input.below(12) {
        0 => (thing.is_lit, thing.heading) = (number > 99, number.into()),
        1 => (thing.sway, thing.orders) = (f32::from(number % 5), number % 201),
        2 => thing.target = Some(key),
        3 => thing.name = vec![number; usize::from(number) * 3],
        4 => thing.purse = vec![number; number.into()],
        5 => _ = server.set_owner(world, entity, Some(key % 2)),
        6 => _ = server.set_group(world, entity, Some(GroupId(key % 2))),
        7 => world.set_retained(entity, number > 99).unwrap(),
        8 => server.emit(world, GameEvent::on(entity).reliable(true), &[number; 3]).unwrap(),
        9 if world.key(entity) != Ok(0) => return world.despawn(entity).unwrap(),
        _ => thing.at[key as usize % 3] = f32::from(number as i8) / 2.0,
    }
    // It may be of another kind.
    server.set(world, entity, &thing).ok();
}

/// Reads all that a client offers, which must hang together whatever it was sent.
pub fn read_all(client: &mut Client) {
    let now = client.advance(1.0);
    assert_eq!(client.entities().count(), client.len());
    assert!(client.acknowledgement().len() <= 40);
    client.changes().for_each(drop);
    for mirror in client.entities() {
        assert!(client.entity(mirror.key()).is_some() && mirror.field(0).is_some());
        for tick in [now - 2.5, now + 9.0] {
            assert_eq!(mirror.at::<Thing>(tick).is_some(), mirror.kind() == 0);
        }
    }
}
