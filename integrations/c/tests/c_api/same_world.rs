//! One scripted world, with interest, chunks and logical cells, through Rust and through C.
//! `programs/same_world.c` makes the same calls in the same order.

use std::time::Duration;

use worldcell::partition::{self, Advice, Controller, Elastic, Map, SplitId};
use worldcell::streaming::{self, Anchor, Chunk, Completion, Outcome};
use worldcell::{
    Command, Config, Curve, CurveId, Delivery, Entity, EntityId, GroupId, PairVisibility, Rect,
    Result, SpaceId, TickOutput, Witness, WitnessId, World,
};

use crate::transcript::{Transcript, say};

const ENTITIES: usize = 120;
const WITNESSES: usize = 12;
const TICKS: u32 = 150;

fn make_controller() -> Result<Controller> {
    let elastic = Elastic::new().min_cells(2).max_cells(9).add_above(0.3).retire_below(0.1);
    let config = partition::Config::new()
        .ghost_distance(70.0)
        .ghost_load(0.001)
        .offload_margin(3.0)
        .tolerance(0.08)
        .safety_bound(0.9)
        .max_shed(0.05)
        .elastic(elastic.patience_rounds(7));
    Controller::new(Map::new(SpaceId(7), Rect::new(-100.0, -50.0, 500.0, 400.0), 3)?, config)
}

/// Unlike the C program's, it runs on one thread and on the fastest instructions.
fn make_world() -> Result<World> {
    let streaming = streaming::Config::new()
        .chunk_size(32.0)
        .load_radius(1)
        .unload_radius(2)
        .prefetch_radius(3)
        .prefetch_speed(20.0)
        .loads_per_tick(6)
        .unloads_per_tick(4)
        .loads_in_flight(9)
        .unload_delay(Duration::from_millis(120))
        .timeout(Duration::from_millis(400))
        .retry_delay(Duration::from_millis(70));
    let config = Config::new()
        .space(SpaceId(7))
        .default_curve(Curve::new(2.0, 9.0)?)
        .window(3.0)
        .leave_bytes(6)
        .enter_share(0.7)
        .ack_timeout_ticks(8)
        .detail_levels(&[20.0, 45.0], 4.0);
    World::new(config.streaming(streaming).partition(make_controller()?))
}

struct Script {
    log: Transcript,
    world: World,
    steep: CurveId,
    entities: [EntityId; ENTITIES],
    witnesses: Vec<WitnessId>,
    xs: [f32; ENTITIES],
    ys: [f32; ENTITIES],
}

impl Script {
    fn new() -> Result<Self> {
        let mut world = make_world()?;
        let steep = world.add_curve("steep", Curve::new(2.0, 30.0)?.range(40.0)?)?;
        world.set_kind_curve(2, steep)?;
        let (log, entities) = (Transcript::default(), [EntityId::from_bits(0); ENTITIES]);
        let (xs, ys) = ([0.0; ENTITIES], [0.0; ENTITIES]);
        let mut script = Self { log, world, steep, entities, witnesses: Vec::new(), xs, ys };
        (0..ENTITIES).try_for_each(|index| script.spawn(index))?;
        (0..WITNESSES).try_for_each(|index| script.add_witness(index))?;
        Ok(script)
    }

    fn spawn(&mut self, index: usize) -> Result<()> {
        (self.xs[index], self.ys[index]) = (self.log.roll(300) as f32, self.log.roll(200) as f32);
        let n = index as u32;
        let mut entity = Entity::at(self.xs[index], self.ys[index])
            .update_bytes(10 + n % 7)
            .enter_bytes(30 + n % 11)
            .load(0.01)
            .layers(1 + n % 3)
            .kind(n as u16 % 4);
        if !n.is_multiple_of(5) {
            entity = entity.key(1000 + u64::from(n));
        }
        if n.is_multiple_of(9) {
            entity = entity.curve(self.steep);
        }
        self.entities[index] = self.world.spawn(entity)?;
        Ok(())
    }

    fn add_witness(&mut self, index: usize) -> Result<()> {
        let (entity, is_odd) = (self.entities[index], index % 2 == 1);
        let mut witness = Witness::on(entity)
            .radius(60.0)
            .hysteresis(5.0)
            .budget_bytes(150)
            .layers(if index.is_multiple_of(4) { 1 } else { 3 })
            .delivery(if is_odd { Delivery::Acknowledged } else { Delivery::Reliable });
        if index.is_multiple_of(3) {
            witness = witness.longest_wait_ticks(6);
        }
        self.witnesses.push(self.world.add_witness(witness)?);
        if index < 3 {
            let anchor = Anchor::new().weight(if index == 0 { 2.0 } else { 1.0 });
            self.world.add_anchor(entity, anchor.prefetch(is_odd))?;
        }
        Ok(())
    }

    fn meddle(&mut self) -> Result<()> {
        use PairVisibility::{Always, Hidden, Normal};
        let Self { log, world, entities, .. } = self;
        let index = WITNESSES + log.roll(ENTITIES - WITNESSES);
        let (entity, other) = (entities[index], entities[log.roll(ENTITIES)]);
        let witness = self.witnesses[log.roll(WITNESSES)];
        let n = log.roll(60) as u32;
        let (real, is_odd, group) = (n as f32, n % 2 == 1, GroupId(u64::from(n % 3)));
        match log.roll(26) {
            0 => world.despawn(entity).and_then(|()| self.spawn(index)),
            1 => {
                (self.xs[index], self.ys[index]) = (5.0 * real, real);
                world.teleport(entity, 5.0 * real, real)
            }
            2 => world.mark_changed(entity),
            3 => world.set_update_bytes(entity, n),
            4 => world.set_enter_bytes(entity, n),
            5 => world.set_load(entity, real / 1024.0),
            6 => world.set_radius(witness, 2.0 * real - 20.0),
            7 => world.set_hysteresis(witness, real % 8.0),
            8 => world.set_budget_bytes(witness, 60 + 4 * n),
            9 => world.set_longest_wait_ticks(witness, is_odd.then_some(n)),
            10 => world.set_always_visible(entity, n < 10),
            11 => world.set_appeal_radius(entity, real),
            12 => world.set_visible_to_group(entity, group, is_odd),
            13 => world.set_group_member(witness, group, is_odd),
            14 => world.set_layers(entity, n % 4),
            15 => world.set_witness_layers(witness, 1 + n % 3),
            16 => {
                world.set_pair_visibility(witness, entity, [Normal, Always, Hidden][n as usize % 3])
            }
            17 => world.set_parent(entity, is_odd.then_some(other)),
            18 => world.set_curve(entity, is_odd.then_some(self.steep)),
            19 => world.set_pair_curve(witness, entity, is_odd.then_some(self.steep)),
            20 => world.set_pair_boost(witness, entity, real % 5.0),
            21 => world.reset_witness(witness),
            22 => self.queue(Command::set_radius(witness, 2.0 * real - 20.0)),
            23 => self.queue(Command::set_budget_bytes(witness, 60 + 4 * n)),
            24 => world.controller_mut()?.set_pinned(SplitId(n % 3), n < 10),
            _ => world.streamer_mut()?.mark_dirty(Chunk::new(n as i32 % 10, n as i32 / 10)),
        }
    }

    fn queue(&self, command: Command) -> Result<()> {
        self.world.inbox().push(command).expect("the inbox has room");
        Ok(())
    }

    fn answer_packets(&mut self, output: &TickOutput) -> Result<()> {
        for packet in output.packets() {
            self.log.packet(&packet);
            let (witness, number, fate) = (packet.witness(), packet.number(), self.log.roll(8));
            if fate == 0 {
                self.world.report_sent(&packet, 1)?;
            }
            match fate {
                _ if packet.witness_key().is_multiple_of(2) => {}
                1 => {}
                2 => self.world.report_lost(witness, number)?,
                3 => self.queue(Command::acknowledge(witness, number))?,
                _ => self.world.acknowledge(witness, number)?,
            }
        }
        Ok(())
    }

    fn answer_chunks(&mut self, output: &TickOutput) -> Result<()> {
        for event in output.chunk_events() {
            say!(
                self.log,
                "chunk",
                event.chunk().x,
                event.chunk().y,
                format!("{:?}", event.kind())
            );
        }
        for request in output.chunk_requests() {
            let what = format!("{:?} {:?}", request.kind(), request.band());
            say!(self.log, "request", request.chunk().x, request.chunk().y, what);
            let failed = Completion::new(request.ticket(), Outcome::Failed);
            match self.log.roll(10) {
                0 => {}
                1 => self.queue(Command::complete_chunk(failed))?,
                _ => assert!(self.world.streamer_mut()?.complete(request.done())),
            }
        }
        let s = self.world.streamer()?.stats();
        let (waiting, held) = (format!("{} {} {}", s.queued, s.loading, s.failed), s.loaded);
        say!(self.log, "chunks", s.anchors, waiting, held, s.saving, s.unloading, s.tracked);
        Ok(())
    }

    fn say_balance(&mut self, output: &TickOutput) {
        let (log, plan) = (&mut self.log, output.plan().unwrap());
        log.bytes("plan", plan.to_string().as_bytes());
        for it in plan.decisions() {
            let places = [it.old_position, it.new_position, it.entity_limit.unwrap_or(f32::NAN)];
            let [old, new, limit] = places.map(f32::to_bits);
            let cause = it.constrained_by.map_or(u32::MAX, |cell| cell.0);
            say!(log, "split", it.split.0, old, new, limit, cause, u8::from(it.causes_offload));
        }
        for it in plan.cells() {
            let [load, predicted, shed] =
                [it.load, it.predicted_load, it.shed_load].map(f32::to_bits);
            say!(log, "cell", it.cell.0, load, predicted, shed);
            log.rect("rect", it.rect);
        }
        if let Some(Advice::AddCells(count)) = plan.advice() {
            say!(log, "wanted", count);
        }
        for it in output.offloads() {
            say!(log, "offload", it.entity.to_bits(), it.key, it.from.0, it.to.0);
        }
    }

    fn say_stats(&mut self, output: &TickOutput) -> Result<()> {
        let (log, s, rejections) = (&mut self.log, output.stats(), output.rejections().len());
        say!(log, "input", s.commands, rejections, s.entities, s.witnesses, s.witnesses_visited);
        say!(log, "output", s.visible_pairs, s.packets, s.leaves, s.enters, s.updates, s.bytes);
        let (total, longest) = (s.total_wait_ticks, s.longest_wait_ticks);
        say!(log, "waits", s.deferred, s.deferring_witnesses, s.lost_packets, total, longest);

        let witness = self.witnesses[log.roll(WITNESSES)];
        let e = self.world.explain(witness, self.entities[log.roll(ENTITIES)])?;
        let [visible, seen, known] = [e.reason.is_visible(), e.in_view, e.confirmed].map(u8::from);
        say!(log, e, visible, seen, known, e.wait_ticks, e.detail.unwrap_or(0), e.curve.0);
        say!(log, "urgency", e.distance.to_bits(), e.boost.to_bits(), e.delta.to_bits());
        Ok(())
    }

    fn tick(&mut self, now: Duration, output: &mut TickOutput) -> Result<()> {
        for (x, y) in self.xs.iter_mut().zip(&mut self.ys) {
            *x += self.log.roll(9) as f32 - 3.0;
            *y += self.log.roll(9) as f32 - 4.0;
        }
        let moving = ..ENTITIES - 10;
        self.world.set_positions(&self.entities[moving], &self.xs[moving], &self.ys[moving])?;
        for _ in 0..6 {
            if let Err(error) = self.meddle() {
                say!(self.log, "refused:", error);
            }
        }
        self.world.tick(now, output)?;
        self.say_stats(output)?;
        self.say_balance(output);
        self.answer_packets(output)?;
        self.answer_chunks(output)
    }
}

#[test]
fn a_world_gives_the_same_outputs_through_c() -> Result<()> {
    let (mut script, mut output) = (Script::new()?, TickOutput::new());
    for tick in 1..=TICKS {
        script.tick(Duration::from_millis(50) * tick, &mut output)?;
    }
    let topics = ["item", "refused", "offload", "wanted", "Save", "Prefetch", "TimedOut", "Failed"];
    script.log.assert_matches("same_world.c", &topics);
    Ok(())
}
