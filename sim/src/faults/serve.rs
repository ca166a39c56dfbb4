//! The end of a host's tick: it checks each view, sends the packets, and reports the answers.

use std::collections::BTreeMap;

use rand::Rng;
use worldcell::{EntityId, Item, PairVisibility, Reason, WitnessId, World};

use super::events;
use super::game::WitnessSettings;
use super::host::Host;
use super::past_views::WithPast;
use super::promise::{Checked, Promise, ensure};
use super::scene::{Scene, Snapshot};
use super::setup::{Feature, PlantedBug, VIEWPOINTS};
use super::shared::Shared;
use crate::model::LinkFaults;
use crate::model::datagram::{Datagram, Source, State};

/// What one cell holds after a tick.
struct CellScene<'a> {
    scene: Scene<'a>,
    /// The handles of the scene's entities, in its order, which is ascending.
    entities: Vec<EntityId>,
    versions: &'a BTreeMap<EntityId, Vec<(u64, u64)>>,
}

impl CellScene<'_> {
    fn index_of(&self, entity: EntityId) -> usize {
        self.entities.binary_search(&entity).expect("views and packets name only live entities")
    }

    /// A rule that is lost or inherited shows here long before it changes a view.
    fn check_pair_rules(
        &self,
        world: &World,
        (id, own): (WitnessId, usize),
        witness: &WitnessSettings,
    ) -> Checked {
        let game = self.scene.game;
        for named in witness.pairs.keys().map(|&life| game.lives[life].key) {
            let Some(entity) = world.entity_by_key(named) else { continue };
            let index = self.index_of(entity);
            let life = self.scene.snapshots[index].life;
            let rule = witness.pairs.get(&life).copied().unwrap_or_default();
            let actual = match world.explain(id, entity)?.reason {
                Reason::Hidden => PairVisibility::Hidden,
                Reason::AlwaysVisibleToWitness => PairVisibility::Always,
                Reason::ParentUnseen if rule != PairVisibility::Hidden => rule,
                _ => PairVisibility::Normal,
            };
            let is_right = actual == rule || index == own || self.scene.is_revived(life);
            let detail =
                format_args!("for {}, {named} is {actual:?}, not {rule:?}", self.scene.key(own));
            ensure(is_right, Promise::LastingRules, detail)?;
        }
        Ok(())
    }

    fn check_viewpoints(&self, world: &World, id: WitnessId, witness: &WitnessSettings) -> Checked {
        for index in 0..VIEWPOINTS {
            let placed = witness.viewpoints.get(&index);
            if placed.and_then(|it| it.0).is_some_and(|life| self.scene.is_revived(life)) {
                continue;
            }
            let expected = placed.and_then(|&(on, eye)| match on {
                Some(life) => Some(eye.viewpoint(Some(self.entities[self.scene.index_of(life)?]))),
                None => Some(eye.viewpoint(None)),
            });
            let (actual, key) = (world.viewpoint(id, index)?, world.key(world.entity_of(id)?)?);
            let detail = format_args!("{key} has viewpoint {actual:?}, not {placed:?}");
            ensure(actual == expected, Promise::LastingRules, detail)?;
        }
        Ok(())
    }
}

impl Source for CellScene<'_> {
    fn state(&self, item: Item) -> State {
        self.scene.snapshots[self.index_of(item.entity())].state(self.scene.game)
    }

    fn version_at(&self, item: Item, tick: u64) -> Option<u64> {
        let changes = &self.versions[&item.entity()];
        changes.iter().rfind(|&&(changed, _)| changed <= tick).map(|&(_, version)| version)
    }

    fn child_links(&self, item: Item) -> Vec<u64> {
        // A link in a cycle has no right order. Nor has one that the host has ended, though this cell
        // may lag, or a restore may have brought it back.
        let game = self.scene.game;
        let is_firm = |it: &&Snapshot| {
            let life = &game.lives[it.life];
            game.settings[it.settings].parent.is_some_and(|(parent, serial)| {
                !life.ended_links.contains(&serial) && !game.may_be_cut(it.life, parent)
            })
        };
        let links =
            self.scene.snapshots.iter().filter(is_firm).filter_map(|it| it.state(game).parent);
        links.filter(|link| link.key == item.key()).map(|link| link.serial).collect()
    }
}

pub(super) fn serve_clients(host: &mut Host, shared: &mut Shared) -> Checked {
    let (is_calm, may_go_back) = (shared.is_calm(), shared.counts.forgetful_takeovers > 0);
    let cuts_packets = shared.has(Feature::SmallBudgets) && !is_calm;
    // Version 1 carries no session, so there a restored witness has a new client instead.
    let has_sessions = !shared.has(Feature::MixedVersions);
    let Host { cell, owned, versions, output, .. } = host;
    let Shared { game, clients, misdirected_answers, log, rng, counts, tick, bug, .. } = shared;

    let mut entities: Vec<_> = cell.world().entities().collect();
    entities.sort_unstable();
    let mut snapshots = Vec::with_capacity(entities.len());
    for &entity in &entities {
        let (snapshot, changes) =
            (Snapshot::take(cell, entity, game)?, versions.entry(entity).or_default());
        if changes.last().is_none_or(|&(_, version)| version != snapshot.version()) {
            changes.push((output.tick_number(), snapshot.version()));
            let life = &game.lives[snapshot.life];
            log.about_key(
                life.key,
                (*tick, cell.id()),
                format_args!("{snapshot:?}, {:?}", life.path[snapshot.step]),
            );
        }
        snapshots.push(snapshot);
    }
    let scene = Scene::new(snapshots, game, Promise::LastingRules)?;
    let here = CellScene { scene, entities, versions };

    for (&key, &(entity, payload)) in &*owned {
        let Some((id, witness)) = cell.world().witness_of(entity)?.zip(payload.witness) else {
            continue;
        };
        let witness = &game.witnesses[witness];
        let client = &mut clients[witness.client];
        let (mut datagram, mut leaves) = (None, Vec::new());
        if let Some(packet) = output.packets().find(|packet| packet.witness() == id) {
            counts.packets += 1;
            leaves.extend(packet.leaves().map(Item::key));
            client.check_header(&packet, has_sessions)?;
            counts.returns += packet.enters().filter(|item| item.is_retained()).count() as u64;
            let mut items = packet.item_count();
            if cuts_packets && items > 0 && rng.random_ratio(1, 8) {
                items = rng.random_range(0..items);
                cell.world_mut().report_sent(&packet, items)?;
            }
            log.about_key(key, (*tick, cell.id()), format_args!("{items} items of {packet:?}"));
            counts.events += events::check_sent(&packet, items, client, game)?;
            if *bug == Some(PlantedBug::AcknowledgeEverything) {
                cell.world_mut().acknowledge(id, packet.number())?;
            }
            let session = if has_sessions { packet.session() } else { 0 };
            let written = if client.options.keeps_baselines {
                let (past, tick_number) = (&client.past, output.tick_number());
                let baselines = packet.updates().filter_map(Item::baseline);
                let ages = baselines.map(|tick| tick_number.wrapping_sub(tick));
                counts.travelled_baselines +=
                    ages.filter(|&it| past.was_elsewhere(it)).count() as u64;
                Datagram::write(&packet, items, &WithPast { present: &here, past, tick_number })
            } else {
                Datagram::write(&packet, items, &here)
            };
            datagram = Some(Datagram { session, ..written });
        }
        let view: Vec<_> = cell.world().view(id)?.map(|it| here.index_of(it)).collect();
        if client.options.keeps_baselines {
            client.past.add(view.iter().map(|&it| here.scene.snapshots[it]).collect());
        }
        let own = here.index_of(entity);
        here.check_pair_rules(cell.world(), (id, own), witness)?;
        here.check_viewpoints(cell.world(), id, witness)?;
        client.check_view(&here.scene, (own, witness), (&view, &leaves), may_go_back)?;

        let faults = if is_calm { LinkFaults::default() } else { client.faults };
        for answer in client.connection.exchange(datagram, (*tick).into(), faults, rng)? {
            match client.previous_cell.filter(|_| !is_calm && rng.random_ratio(1, 5)) {
                Some(previous) => misdirected_answers.push((previous, payload.life, answer)),
                None => answer.report_to_cell(cell, key)?,
            }
        }
    }
    Ok(())
}
