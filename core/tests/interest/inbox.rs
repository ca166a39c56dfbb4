use std::thread;

use worldcell::*;

use crate::rig::*;

#[test]
fn a_full_inbox_hands_the_command_back_and_a_refused_one_is_reported() {
    let mut rig = Rig::new(Config::new().inbox_commands(2), |witness| witness);
    let inbox = rig.world.inbox();
    let (spawn, bad) =
        (Command::spawn(Entity::at(1.0, 0.0).key(1)), Command::set_radius(rig.witness, -1.0));
    assert_eq!(
        [&bad, &spawn, &spawn].map(|command| inbox.push(command.clone())),
        [Ok(()), Ok(()), Err(InboxFull(spawn))]
    );
    assert_eq!(rig.tick().enters, [1]);
    let [rejection] = rig.output.rejections() else { panic!("one command was bad") };
    assert_eq!(rejection.command, bad);
    assert_eq!((bad.witness(), bad.entity()), (Some(rig.witness), None));
    assert_eq!(
        rejection.error.to_string(),
        "the radius is -1, but must be a distance from 0 to 3e7"
    );
}

#[test]
fn many_threads_lose_nothing_double_nothing_and_keep_their_order() {
    const THREADS: u64 = 8;
    const EACH: u64 = 4000;
    let mut rig = Rig::new(Config::new().inbox_commands(512), |witness| witness.radius(0.0));
    let walkers: Vec<_> = (1..=THREADS).map(|key| rig.spawn(key, 0.0)).collect();
    let (mut commands, mut reached) = (0, vec![0.0; walkers.len()]);
    thread::scope(|scope| {
        for (thread, &walker) in (1..).zip(&walkers) {
            let inbox = rig.world.inbox();
            scope.spawn(move || {
                for step in 1..=EACH {
                    let spawn = Command::spawn(Entity::at(9.0, 9.0).key(thread * 1_000_000 + step));
                    for mut command in [spawn, Command::set_position(walker, step as f32, 0.0)] {
                        while let Err(InboxFull(returned)) = inbox.push(command) {
                            command = returned;
                            thread::yield_now();
                        }
                    }
                }
            });
        }
        while commands < 2 * THREADS * EACH {
            rig.tick();
            commands += rig.output.stats().commands as u64;
            assert_eq!(rig.output.rejections(), [], "a doubled spawn would be refused");
            for (reached, &walker) in reached.iter_mut().zip(&walkers) {
                let x = rig.world.position(walker).unwrap().0;
                assert!(x >= std::mem::replace(reached, x));
            }
            thread::yield_now();
        }
    });
    assert_eq!(rig.world.entity_count() as u64, 1 + THREADS + THREADS * EACH);
    assert!(reached.iter().all(|&x| x == EACH as f32));
}

#[test]
fn a_loader_thread_answers_chunk_requests_and_the_anchor_goes_with_its_entity() {
    let streaming = streaming::Config::new()
        .loads_per_tick(25)
        .unloads_per_tick(25)
        .unload_delay(Default::default());
    let mut rig = Rig::new(Config::new().streaming(streaming), |witness| witness);
    rig.world.add_anchor(rig.player, streaming::Anchor::new()).unwrap();
    let settle = |rig: &mut Rig| {
        for _ in 0..3 {
            rig.tick();
            let (inbox, requests) = (rig.world.inbox(), rig.output.chunk_requests().to_vec());
            let answer = move || {
                requests.iter().for_each(|request| {
                    inbox.push(Command::complete_chunk(request.done())).unwrap()
                })
            };
            thread::spawn(answer).join().unwrap();
        }
        rig.world.streamer().unwrap().loaded_count()
    };
    assert_eq!(settle(&mut rig), 25);
    rig.world.teleport(rig.player, 1e5, 0.0).unwrap();
    assert_eq!(settle(&mut rig), 25);
    assert!(rig.world.streamer().unwrap().is_loaded(streaming::Chunk::new(195, 0)));
    rig.world.despawn(rig.player).unwrap();
    assert_eq!(settle(&mut rig), 0);
}
