//! What the brute-force twin leaves out: any settings and curves, the cap on pairs, the inbox,
//! calls between a tick's halves, and anchors. Both instruction sets must send the same packets.
#![no_main]

use std::time::Duration;

use worldcell::streaming::{self, Anchor, Holder};
use worldcell::*;
use worldcell_fuzz::{Input, change_a_rule};

const REACH: f32 = 60.0;
const MOST_ENTITIES: usize = 120;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [portable, native] = [Simd::portable(), Simd::detect()].map(|simd| {
        let input = &mut Input(bytes);
        let mut host = Host::new(simd, input).ok()?;
        while !input.is_empty() {
            // A refusal is a fine answer to most of these.
            host.call(input).ok();
        }
        Some(host.sent)
    });
    assert_eq!(portable, native);
});

struct Host {
    world: World,
    output: TickOutput,
    max_pairs: usize,
    now: Duration,
    /// Stale handles too.
    entities: Vec<EntityId>,
    witnesses: Vec<WitnessId>,
    /// The tick, the witness's key, the entity's key and the detail level of every item.
    sent: Vec<(u64, u64, u64, u8)>,
}

fn curve(input: &mut Input) -> Result<Curve> {
    let curve = Curve::new(input.amount(10.0), input.amount(200.0))?;
    match input.below(3) {
        0 => Ok(curve),
        1 => curve.range(input.amount(REACH)),
        _ => curve.by_error(input.amount(5.0), input.count(20)),
    }
}

fn entity(input: &mut Input) -> Entity {
    let (x, y) = input.point(REACH);
    Entity::at(x, y).update_bytes(input.count(100)).enter_bytes(input.count(200))
}

impl Host {
    fn new(simd: Simd, input: &mut Input) -> Result<Self> {
        let max_pairs = if input.flag() { input.count(200) as usize } else { 1 << 20 };
        let chunks = streaming::Config::new().chunk_size(20.0).load_radius(0).unload_radius(0);
        let mut config =
            Config::new().simd(simd).max_pairs(max_pairs).inbox_commands(4).streaming(chunks);
        for _ in 0..input.below(6) {
            config = match input.below(9) {
                0 => config.default_curve(curve(input)?),
                1 => config.window(input.amount(20.0)),
                2 => config.leave_bytes(input.count(100)),
                3 => config.enter_share(input.amount(1.0)),
                4 => config.ack_timeout_ticks(input.count(10)),
                5 => config.reserve(input.below(200), input.below(20), input.below(200)),
                6 => config.updates(input.flag()),
                7 => config.return_bytes(input.count(100)),
                _ => {
                    let edges = [(); 4].map(|()| input.amount(REACH));
                    config.detail_levels(&edges[..input.below(5)], input.amount(10.0))
                }
            };
        }
        Ok(Self {
            world: World::new(config)?,
            output: TickOutput::new(),
            max_pairs,
            now: Duration::ZERO,
            entities: Vec::new(),
            witnesses: Vec::new(),
            sent: Vec::new(),
        })
    }

    fn call(&mut self, input: &mut Input) -> Result<()> {
        let world = &mut self.world;
        let id = input.pick(&self.entities).unwrap_or(EntityId::from_bits(0));
        let witness = input.pick(&self.witnesses).unwrap_or(WitnessId::from_bits(0));
        let curve_id = |input: &mut Input| CurveId(input.count(12) as u16);
        match input.below(36) {
            0 | 1 => {
                let entity = entity(input).kind(input.count(3) as u16);
                for _ in 0..input.below(40).min(MOST_ENTITIES.saturating_sub(self.entities.len())) {
                    self.entities.push(world.spawn(entity.key(self.entities.len() as u64))?);
                }
            }
            2 | 3 if self.witnesses.len() < 8 => {
                let delivery =
                    if input.flag() { Delivery::Acknowledged } else { Delivery::Reliable };
                let view = Witness::on(id).radius(input.amount(2.0 * REACH)).delivery(delivery);
                self.witnesses.push(world.add_witness(
                    view.early_updates(input.flag()).budget_bytes(input.count(250)),
                )?);
            }
            4 => world.despawn(id)?,
            5 => world.set_position(id, input.coordinate(REACH), input.coordinate(REACH))?,
            6 => self.entities.iter().for_each(|&id| drop(world.mark_changed(id))),
            7 => world.set_update_bytes(id, input.count(250))?,
            8 => world.set_enter_bytes(id, input.count(250))?,
            9 => drop(world.add_curve(&input.below(12).to_string(), curve(input)?)?),
            10 => world.set_kind_curve(input.count(3) as u16, curve_id(input))?,
            11 => world.set_pair_curve(witness, id, Some(curve_id(input)))?,
            12 => {
                let (at, radius) = ([(); 3].map(|()| input.coordinate(REACH)), input.amount(REACH));
                let (cone, found) =
                    (Volume::cone(at, at, input.amount(360.0), radius), &mut Vec::new());
                world.find_nearest(at, input.count(10) as usize, 1, found)?;
                world.find_within(cone, 1, found)?;
                world.find_viewers(id, &mut Vec::new())?;
            }
            13 => world.set_hysteresis(witness, input.amount(REACH))?,
            14 => world.set_longest_wait_ticks(witness, Some(input.count(10)))?,
            15 | 16 | 25..=31 => {
                let other = input.pick(&self.entities).unwrap_or(id);
                change_a_rule(world, (id, other, witness), REACH, input)?;
            }
            17 => drop(world.add_anchor(id, Anchor::new())?),
            18 => drop(world.explain(witness, id)?.to_string()),
            19 => {
                for packet in self.output.packets() {
                    match input.below(3) {
                        0 => world.acknowledge(packet.witness(), packet.number())?,
                        1 => world.report_lost(packet.witness(), packet.number())?,
                        _ => world.report_sent(&packet, input.count(8) as usize)?,
                    }
                }
            }
            20 | 21 => drop(world.inbox().push(command(id, witness, input))),
            22 => world.begin_tick(self.now, &mut self.output)?,
            23 => self.finish_tick()?,
            24 => {
                let listed = (0..input.below(80)).filter_map(|_| input.pick(&self.entities));
                let listed: Vec<_> = listed.collect();
                world.set_view(witness, input.flag().then_some(&listed))?;
            }
            _ => {
                self.now += input.duration();
                world.begin_tick(self.now, &mut self.output)?;
                self.check_anchors();
                self.finish_tick()?;
            }
        }
        Ok(())
    }

    /// Each anchor keeps its entity's chunk, and none outlives its entity.
    fn check_anchors(&self) {
        let streamer = self.world.streamer().unwrap();
        let mut anchors = Vec::<Holder>::new();
        for id in self.world.entities().filter(|_| streamer.stats().anchors > 0) {
            let (x, y) = self.world.position(id).unwrap();
            for holder in streamer.holders(streamer.chunk_at(x, y).unwrap()) {
                if !anchors.contains(&holder) {
                    anchors.push(holder);
                }
            }
        }
        assert_eq!(anchors.len(), streamer.stats().anchors);
    }

    fn finish_tick(&mut self) -> Result<()> {
        self.world.finish_tick(&mut self.output)?;
        let (world, tick) = (&self.world, self.output.tick_number());
        let pairs: usize = world.witnesses().map(|id| world.view(id).unwrap().count()).sum();
        assert_eq!(pairs, self.output.stats().visible_pairs);
        assert!(pairs <= self.max_pairs, "{pairs} pairs are over the cap of {}", self.max_pairs);
        for packet in self.output.packets() {
            let view: Vec<_> = world.view(packet.witness()).unwrap().collect();
            assert!(view.iter().all(|&id| world.contains(id)));
            assert!(packet.enters().chain(packet.updates()).all(|it| view.contains(&it.entity())));
            let items = packet.leaves().chain(packet.enters()).chain(packet.updates());
            self.sent.extend(items.map(|it| (tick, packet.witness_key(), it.key(), it.detail())));
        }
        Ok(())
    }
}

fn command(id: EntityId, witness: WitnessId, input: &mut Input) -> Command {
    match input.below(7) {
        0 => Command::spawn(entity(input).key(input.byte().into())),
        1 => Command::despawn(id),
        2 => Command::teleport(id, input.coordinate(REACH), input.coordinate(REACH)),
        3 => Command::set_radius(witness, input.amount(REACH)),
        4 => Command::set_budget_bytes(witness, input.count(250)),
        5 => Command::acknowledge(witness, input.count(20).into()),
        _ => Command::reset_witness(witness),
    }
}
