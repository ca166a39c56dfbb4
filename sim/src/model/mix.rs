//! Drawing calls at random, sound ones mostly.

use worldcell::PairVisibility;

use super::hearing::LASTING_TICKS;
use super::op::{
    BulkCall, Call, Emission, EntityCall, Key, Link, Op, Question, Sizes, WitnessCall,
};
use super::rule::{EntityRule, SightRule};
use super::setup::{AMPLE_BYTES, CURVES, KINDS};
use super::visibility::{Cone, Eye, Point};

/// A source of choices, such as a seeded generator or a fuzzer's bytes.
pub trait Dice {
    /// A number below `end`, which is from 1 to 65,536.
    fn below(&mut self, end: usize) -> usize;

    /// One of some choices.
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// True once in so many times.
    fn once_in(&mut self, times: usize) -> bool {
        self.below(times) == times - 1
    }
}

impl<F: FnMut(usize) -> usize> Dice for F {
    fn below(&mut self, end: usize) -> usize {
        self(end)
    }
}

/// The kind of world that calls are drawn for.
#[derive(Clone, Copy, Debug)]
pub struct Mix {
    /// About how many entities there are.
    pub entities: u16,
    /// The most witnesses.
    pub witnesses: u8,
    /// Whether every packet has room for all that is due.
    pub is_ample: bool,
    /// Whether most links are acknowledged ones.
    pub is_lossy: bool,
    /// Which optional rules are used, one topic a bit. Runs that leave some out reach the engine's
    /// fast paths, and states that the full mix would keep upsetting.
    pub topics: u32,
}

#[derive(Clone, Copy)]
enum Topic {
    Crowds,
    Heights,
    Ranges,
    Layers,
    Groups,
    PairRules,
    Lists,
    Priorities,
    Parents,
    Attachment,
    Viewpoints,
    OwnEntity,
    Caps,
    Retention,
    Sizes,
    Events,
}

impl Mix {
    fn has(&self, topic: Topic) -> bool {
        self.topics >> topic as u32 & 1 == 1
    }

    /// The calls that fill an empty world.
    pub fn opening(&self, dice: &mut impl Dice) -> Vec<Op> {
        let mut calls: Vec<_> = (0..self.entities).map(|key| self.spawn(key, dice)).collect();
        calls.extend((0..self.witnesses).map(|name| self.add_witness(name, name.into(), dice)));
        calls.into_iter().map(Op).collect()
    }

    /// A tick, which on a tight budget may not send whole packets.
    pub fn tick(&self, dice: &mut impl Dice) -> Op {
        Op(Call::Tick(if !self.is_ample && dice.once_in(5) { dice.below(6) } else { usize::MAX }))
    }

    /// Any call but a tick.
    pub fn call(&self, dice: &mut impl Dice) -> Op {
        let (key, name) = (self.key(dice), dice.below(self.witnesses.into()) as u8);
        let rule = dice.once_in(2).then(|| self.rule(key, name, dice)).flatten();
        Op(rule.unwrap_or_else(|| match dice.below(48) {
            0..12 => self.spawn(key, dice),
            12..16 => Call::Entity(key, EntityCall::Despawn),
            16..26 => Call::Entity(
                key,
                EntityCall::Teleport(self.coordinate(dice), self.coordinate(dice)),
            ),
            26..31 => Call::Entity(key, EntityCall::MarkChanged),
            31..34 => Call::Entity(key, EntityCall::FindViewers),
            34..37 => self.add_witness(name, key, dice),
            37 => Call::Witness(name, dice.pick(&[WitnessCall::Remove, WitnessCall::Reset])),
            38..40 => Call::Witness(name, WitnessCall::Rule(SightRule::Radius(radius(dice)))),
            40..42 => Call::Witness(
                name,
                WitnessCall::Rule(SightRule::Hysteresis(dice.pick(&[0.0, 5.0, 5.0, -1.0]))),
            ),
            42..44 => Call::Witness(name, WitnessCall::BudgetBytes(self.budget(dice))),
            44 => Call::Witness(name, WitnessCall::StrayAnswers(dice.below(100) as u64)),
            _ => Call::Find(Question {
                at: self.point(dice),
                radius: radius(dice),
                cone: cone(dice),
                count: dice.pick(&[0, 1, 5, 40, usize::MAX]),
                layers: dice.pick(&[u32::MAX, 1, 2]),
            }),
        }))
    }

    /// A call on one of the topics, if that is in the mix.
    fn rule(&self, key: Key, name: u8, dice: &mut impl Dice) -> Option<Call> {
        let (other, small, on) = (self.key(dice), dice.below(4) as u8, !dice.once_in(3));
        let (entity, witness) = (|call| Call::Entity(key, call), |call| Call::Witness(name, call));
        let entity_rule = |rule| entity(EntityCall::Rule(rule));
        let sight_rule = |rule| witness(WitnessCall::Rule(rule));
        let (stride, kind) = (dice.pick(&[1, 2, 3, 7]), small % KINDS as u8);
        let curve = dice.below(usize::from(CURVES) + 1) as u8;
        let (topic, call) = match dice.below(64) {
            0..8 => (Topic::Crowds, Call::Every(stride, BulkCall::Step(self.step(dice)))),
            8 => {
                let calls = [0.25, 4.0, -1.0].map(BulkCall::Scale);
                let call = if on { dice.pick(&calls) } else { BulkCall::MarkChanged };
                (
                    Topic::Crowds,
                    Call::Every(
                        stride,
                        if dice.once_in(8) && stride > 1 { BulkCall::Despawn } else { call },
                    ),
                )
            }
            9..11 => (Topic::Heights, entity(EntityCall::Height(self.coordinate(dice) / 4.0))),
            11 => (
                Topic::Heights,
                sight_rule(SightRule::HeightScale(dice.pick(&[0.0, 0.5, 1.0, 10.0, -1.0]))),
            ),
            12..14 => (Topic::Ranges, entity_rule(EntityRule::Range(on.then(|| radius(dice))))),
            14 => (Topic::Ranges, Call::KindRange(kind, on.then(|| radius(dice)))),
            15..17 => (Topic::Ranges, entity_rule(EntityRule::AppealRadius(radius(dice)))),
            17..19 => (Topic::Layers, entity_rule(EntityRule::Layers(small.into()))),
            19 => (Topic::Layers, entity_rule(EntityRule::RequiredLayers(small.into()))),
            20 => {
                (Topic::Layers, sight_rule(SightRule::Layers(dice.pick(&[0, 1, 2, 3, u32::MAX]))))
            }
            21 => (Topic::Groups, entity_rule(EntityRule::AlwaysVisible(on))),
            22..24 => (Topic::Groups, entity_rule(EntityRule::Group(small, on))),
            24 => (Topic::Groups, sight_rule(SightRule::Group(small, on))),
            25..29 => {
                let choices =
                    [PairVisibility::Hidden, PairVisibility::Always, PairVisibility::Normal];
                (Topic::PairRules, witness(WitnessCall::PairVisibility(key, dice.pick(&choices))))
            }
            29 => (Topic::Lists, witness(WitnessCall::List((!on).then_some(stride + 2)))),
            30 => (Topic::Priorities, entity(EntityCall::Curve(on.then_some(curve)))),
            31 => (Topic::Priorities, Call::KindCurve(kind, curve)),
            32 => (Topic::Priorities, witness(WitnessCall::PairCurve(key, on.then_some(curve)))),
            33 => (Topic::Priorities, witness(WitnessCall::PairBoost(key, boost(dice)))),
            34 if on => {
                (Topic::Priorities, Call::Every(stride, BulkCall::Velocity(self.step(dice))))
            }
            34 => (Topic::Priorities, witness(WitnessCall::LongestWait(u32::from(small) * 3))),
            35..39 => (Topic::Parents, entity(EntityCall::Parent(on.then_some(other)))),
            39..43 if on => (Topic::Attachment, entity(EntityCall::Attach(other))),
            39..43 => (Topic::Attachment, entity(EntityCall::Parent(None))),
            43..46 => {
                let placed = on.then(|| (dice.once_in(2).then_some(key), self.eye(dice)));
                (
                    Topic::Viewpoints,
                    witness(WitnessCall::Viewpoint(dice.pick(&[0, 0, 1, 7, 8]), placed)),
                )
            }
            46..48 => (Topic::Viewpoints, witness(WitnessCall::Direction(small % 2, cone(dice).0))),
            48 => (Topic::Viewpoints, witness(WitnessCall::Point(small % 2, self.point(dice)))),
            49..51 => (Topic::OwnEntity, sight_rule(SightRule::SeesOwnEntity(on))),
            51..53 => (Topic::OwnEntity, witness(WitnessCall::Move(key))),
            53 => (
                Topic::Caps,
                sight_rule(SightRule::MaxEntities(on.then(|| dice.pick(&[0, 1, 5, 5, 20])))),
            ),
            54..56 => (Topic::Retention, entity(EntityCall::Retained(on))),
            56 => {
                (Topic::Retention, witness(WitnessCall::MaxRetained(dice.pick(&[0, 2, 20, 4096]))))
            }
            57..59 => {
                (Topic::Sizes, entity(EntityCall::DetailBytes(small, on.then(|| sizes(dice)))))
            }
            _ => (Topic::Events, Call::Emit(self.event(on.then_some(key), dice))),
        };
        self.has(topic).then_some(call)
    }

    /// Half are among a few, so that rules meet on the same entities.
    fn key(&self, dice: &mut impl Dice) -> Key {
        let count = usize::from(self.entities);
        let end = dice.pick(&[count.min(24), count + count / 4]);
        dice.below(end) as Key
    }

    fn coordinate(&self, dice: &mut impl Dice) -> f32 {
        let side = f32::from(self.entities).sqrt() * 12.0;
        let even = (dice.below(256) as f32 / 256.0 - 0.5) * side;
        match dice.below(128) {
            127 => dice.pick(&[f32::NAN, f32::INFINITY, 1.1e7, -1e7, -0.0, 1e-40]),
            0..50 => even.round(),
            fraction => even + fraction as f32 * 0.013,
        }
    }

    fn point(&self, dice: &mut impl Dice) -> Point {
        let height =
            if self.has(Topic::Heights) { dice.pick(&[0.0, 0.0, 4.0, -20.0]) } else { 0.0 };
        [self.coordinate(dice), self.coordinate(dice), height]
    }

    fn step(&self, dice: &mut impl Dice) -> Point {
        let climb = if self.has(Topic::Heights) { dice.pick(&[0.0, 1.0, -1.0]) } else { 0.0 };
        [dice.below(32) as f32 / 4.0 - 4.0, dice.pick(&[0.0, 0.3, -0.3, 3.0, -3.0]), climb]
    }

    fn budget(&self, dice: &mut impl Dice) -> u32 {
        let budget = dice.pick(&[150, 0, 3, 70, 150, 400, 1200, AMPLE_BYTES]);
        if self.is_ample { AMPLE_BYTES } else { budget }
    }

    fn spawn(&self, key: Key, dice: &mut impl Dice) -> Call {
        let is_retained = self.has(Topic::Retention) && dice.once_in(2);
        let (at, kind) = (self.point(dice), dice.below(KINDS) as u8);
        Call::Spawn { key, at, kind, sizes: sizes(dice), is_retained }
    }

    fn add_witness(&self, name: u8, key: Key, dice: &mut impl Dice) -> Call {
        let link = match self.is_lossy && !dice.once_in(5) {
            true => {
                Link::Lossy { has_windows: dice.once_in(2), has_early_updates: dice.once_in(3) }
            }
            false => Link::Reliable,
        };
        let (radius, budget_bytes) = (radius(dice), self.budget(dice));
        Call::AddWitness { name, key, radius, budget_bytes, link }
    }

    fn eye(&self, dice: &mut impl Dice) -> Eye {
        Eye {
            at: self.point(dice),
            radius: radius(dice),
            boost: boost(dice),
            cone: (!dice.once_in(3)).then(|| cone(dice)),
            cone_hysteresis: dice.pick(&[5.0, 0.0, 40.0]),
        }
    }

    fn event(&self, on: Option<Key>, dice: &mut impl Dice) -> Emission {
        Emission {
            on,
            at: self.point(dice),
            radius: radius(dice),
            layers: dice.pick(&[1, 1, 2, 3]),
            bytes: dice.pick(&[16, 0, 60, 180]),
            is_reliable: !dice.once_in(3),
            lifetime_ticks: dice.pick(&[LASTING_TICKS, LASTING_TICKS, 0, 1, 6]),
        }
    }
}

fn radius(dice: &mut impl Dice) -> f32 {
    match dice.once_in(6) {
        true => dice.pick(&[0.0, 3e7, -1.0, f32::NAN]),
        false => dice.pick(&[25.0, 5.0, 25.0, 40.0, 40.0, 90.0]),
    }
}

fn boost(dice: &mut impl Dice) -> f32 {
    dice.pick(&[1.0, 1.0, 0.5, 3.0, 8.0, 0.0])
}

fn cone(dice: &mut impl Dice) -> Cone {
    let direction = [(); 3].map(|()| dice.pick(&[1.0, 0.0, 0.0, -1.0, 0.3, -7.0]));
    (direction, dice.pick(&[90.0, 0.0, 10.0, 45.0, 170.0, 270.0, 360.0, 361.0]))
}

fn sizes(dice: &mut impl Dice) -> Sizes {
    let mut size = |usual| if dice.once_in(32) { 500 } else { dice.below(usual) as u32 };
    Sizes { update_bytes: size(40), enter_bytes: size(80) }
}
