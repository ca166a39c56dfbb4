//! Priority by the client's error.

use worldcell::*;

use crate::rig::*;

fn extrapolating() -> Rig {
    Rig::new(Config::new().default_curve(Curve::default().by_error(0.1, 1000).unwrap()), |it| it)
}

#[test]
fn what_the_client_can_predict_is_sent_only_when_it_turns() {
    let mut rig = extrapolating();
    let (walker, mut x) = (rig.spawn(1, 0.0), 0.0);
    let mut walk = |speed: f32| {
        rig.world.set_velocities(&[walker], &[[speed, 0.0, 0.0]]).unwrap();
        Vec::from_iter((0..40).filter(|_| {
            x += speed;
            rig.place(walker, x);
            rig.tick().updates == [1]
        }))
    };
    assert_eq!([walk(0.5), walk(-0.5), walk(0.0)], [vec![], vec![0], vec![0]]);
}

#[test]
fn a_change_besides_movement_and_a_last_small_step_both_arrive() {
    let mut rig = extrapolating();
    let entity = rig.spawn(1, 0.0);
    rig.tick();
    assert_eq!(rig.busy_tick().updates, [1]);
    rig.place(entity, 0.01);
    assert_eq!([rig.tick(), rig.tick()], [nothing(), sent(&[], &[], &[1])]);
}

#[test]
fn the_larger_error_on_screen_goes_first() {
    let mut rig = extrapolating();
    let moves = [(1, 80.0, 84.0), (2, 10.0, 11.0), (3, 10.0, 14.0)];
    let entities = moves.map(|(key, from, _)| rig.spawn(key, from));
    rig.tick();
    rig.world.set_positions(&entities, &moves.map(|it| it.2), &[0.0; 3]).unwrap();
    assert_eq!(rig.tick().updates, [3, 2, 1]);
}
