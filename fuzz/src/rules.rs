//! Calls that decide who sees what, with any numbers at all.

use worldcell::*;

use crate::Input;

/// Makes one, on two entities and a witness that may all be stale.
pub fn change_a_rule(
    world: &mut World,
    (entity, other, witness): (EntityId, EntityId, WitnessId),
    reach: f32,
    input: &mut Input,
) -> Result<()> {
    let point = |input: &mut Input| [(); 3].map(|()| input.coordinate(reach));
    let (on, distance, index) = (input.flag(), input.amount(reach), input.below(3));
    match input.below(26) {
        0 => world.set_parent(entity, on.then_some(other)),
        1 | 2 => world.attach(entity, other),
        3 => world.set_always_visible(entity, on),
        4 => world.set_appeal_radius(entity, distance),
        5 => world.set_range(entity, on.then_some(distance)),
        6 => world.set_required_layers(entity, input.count(4)),
        7 => world.set_visible_to_group(entity, GroupId(1), on),
        8 => world.set_height(entity, input.coordinate(reach)),
        9 => world.set_velocities(&[entity], &[point(input)]),
        10 => world.set_retained(entity, on),
        11 => {
            let bytes = on.then(|| (input.count(100), input.count(200)));
            world.set_detail_bytes(entity, index as u8, bytes)
        }
        12 => world.set_group_member(witness, GroupId(1), on),
        13 => {
            let visibility = if on { PairVisibility::Always } else { PairVisibility::Hidden };
            world.set_pair_visibility(witness, other, visibility)
        }
        14 => world.set_pair_boost(witness, other, input.amount(10.0)),
        15 => world.set_height_scale(witness, input.amount(10.0)),
        16 => world.set_sees_own_entity(witness, on),
        17 => world.set_max_entities(witness, on.then(|| input.count(20))),
        18 => world.set_max_retained(witness, input.count(20)),
        19 => world.move_witness(witness, other),
        20 => world.set_view(witness, on.then_some(&[entity, other])),
        21 | 22 => {
            let place = if on { Viewpoint::on(other) } else { Viewpoint::at(point(input)) };
            let mut viewpoint = place.radius(distance).boost(input.amount(10.0));
            if input.flag() {
                let cone = viewpoint.cone(point(input), input.amount(360.0));
                viewpoint = cone.cone_hysteresis(input.amount(180.0));
            }
            world.set_viewpoint(witness, index, Some(viewpoint))
        }
        23 => world.acknowledge_window(witness, input.count(20).into(), input.u32()),
        _ => {
            let event = if on { GameEvent::on(entity) } else { GameEvent::at(point(input)) };
            let event = event.radius(distance).bytes(input.count(100)).reliable(input.flag());
            world.emit_with_payload(event.lifetime_ticks(input.count(20)), input.take(2))
        }
    }
}
