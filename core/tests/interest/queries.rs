//! The game's spatial questions, against a search of everything.

use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use worldcell::*;

type Holds<'a> = &'a dyn Fn([f32; 3]) -> bool;

fn point(rng: &mut Pcg64) -> [f32; 3] {
    [500, 500, 20].map(|reach| rng.random_range(-reach..=reach) as f32)
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items
}

#[test]
fn every_question_equals_brute_force_while_the_world_churns() {
    let (mut rng, mut world) = (Pcg64::seed_from_u64(1), World::new(Config::new()).unwrap());
    let (mut all, mut output) = (Vec::<(EntityId, [f32; 3], u32)>::new(), TickOutput::new());
    let (mut found, mut viewers, mut hits) = (Vec::new(), Vec::new(), 0);
    for _ in 0..40 {
        for _ in 0..60 {
            let (at @ [x, y, z], layers) = (point(&mut rng), rng.random_range(1..4));
            let entity = Entity::at(x, y)
                .height(z)
                .layers(layers)
                .appeal_radius([0.0, 0.0, 90.0][all.len() % 3]);
            all.push((world.spawn(entity).unwrap(), at, layers));
            if rng.random_bool(0.1) {
                world.add_witness(Witness::on(all[all.len() - 1].0).hysteresis(9.0)).unwrap();
            }
        }
        (0..10).for_each(|_| {
            world.despawn(all.swap_remove(rng.random_range(0..all.len())).0).unwrap()
        });
        for (entity, at, _) in all.iter_mut().step_by(2) {
            *at = if rng.random_bool(0.02) {
                point(&mut rng)
            } else {
                at.map(|it| it + rng.random_range(-3..=3) as f32)
            };
            world.set_position(*entity, at[0], at[1]).unwrap();
            world.set_height(*entity, at[2]).unwrap();
        }
        world.tick(Duration::ZERO, &mut output).unwrap();

        let (centre, corner, layers) = (point(&mut rng), point(&mut rng), rng.random_range(1..4));
        let dot =
            |a: [f32; 3], b: [f32; 3]| (0..3).map(|axis| f64::from(a[axis] * b[axis])).sum::<f64>();
        let offset = |at: [f32; 3]| [0, 1, 2].map(|axis| at[axis] - centre[axis]);
        let distance = |at: [f32; 3]| dot(offset(at), offset(at)).sqrt();
        let [min, max] =
            [f32::min, f32::max].map(|end| [0, 1, 2].map(|axis| end(centre[axis], corner[axis])));
        let volumes: [(Volume, Holds); 3] = [
            (Volume::sphere(centre, 130.0), &|at| distance(at) <= 130.0),
            (Volume::cuboid(min, max), &|at| {
                (0..3).all(|axis| (min[axis]..=max[axis]).contains(&at[axis]))
            }),
            (Volume::cone(centre, corner, 60.0, 400.0), &|at| {
                let edge = 30_f64.to_radians().cos() * distance(at) * dot(corner, corner).sqrt();
                distance(at) <= 400.0 && dot(offset(at), corner) >= edge
            }),
        ];
        let candidates = all.iter().filter(|it| it.2 & layers != 0);
        for (volume, holds) in volumes {
            world.find_within(volume, layers, &mut found).unwrap();
            assert_eq!(
                sorted(found.clone()),
                sorted(candidates.clone().filter(|it| holds(it.1)).map(|it| it.0))
            );
            hits += found.len();
        }
        let count = rng.random_range(0..60);
        world.find_nearest(centre, count, layers, &mut found).unwrap();
        let by_distance =
            sorted(candidates.map(|it| (distance(it.1).to_bits(), it.0.index(), it.0)));
        assert!(by_distance.iter().take(count).map(|it| it.2).eq(found.iter().copied()));
        for &(entity, ..) in all.iter().step_by(97) {
            world.find_viewers(entity, &mut viewers).unwrap();
            let sees = |&witness: &WitnessId| world.view(witness).unwrap().any(|it| it == entity);
            assert_eq!(viewers, sorted(world.witnesses().filter(sees)));
        }
    }
    assert!(hits > 2000);
}

#[test]
fn a_bad_volume_is_refused_and_leaves_the_buffer() {
    let (world, mut found) = (World::new(Config::new()).unwrap(), vec![EntityId::from_bits(1)]);
    for (volume, cause) in [
        (Volume::sphere([f32::NAN; 3], 1.0), "x is NaN"),
        (Volume::sphere([0.0; 3], -1.0), "the radius"),
        (Volume::cuboid([0.0; 3], [1.0, -1.0, 1.0]), "a cuboid's side"),
        (Volume::cone([0.0; 3], [0.0; 3], 10.0, 1.0), "direction"),
    ] {
        assert!(world.find_within(volume, 1, &mut found).unwrap_err().to_string().contains(cause));
    }
    assert_eq!(found.len(), 1);
}
