//! One host's tick. It can crash between any two of its steps.

use rand::Rng;
use worldcell::handoff::{Event, Status};
use worldcell::partition::Map;
use worldcell::{EntityId, PairVisibility};

use super::game::Payload;
use super::host::Host;
use super::promise::{Breach, Checked, Promise, ensure};
use super::scene::settings_of;
use super::setup::{Feature, PlantedBug};
use super::shared::Shared;
use super::{play, serve, tiling};

type Step = fn(&mut Host, &mut Shared) -> Checked;

pub(super) fn take(host: &mut Host, shared: &mut Shared) -> Checked {
    // A write that has left the process lands even if the process is no more.
    let mut stored = None;
    while host.store_stalled_until <= shared.tick
        && let Some((_, checkpoint)) = host.storing.pop_front_if(|(due, _)| *due <= shared.tick)
    {
        stored = Some(checkpoint.number());
        shared.audit.store(checkpoint, shared.bug);
    }
    if !host.is_alive() || !host.machine.is_running(shared.tick) {
        return Ok(());
    }
    stored.map(|number| host.cell.checkpoint_stored(number)).transpose()?;
    let steps: [(Step, bool); 9] = [
        (receive, true),
        (act, !host.plays_mid_tick),
        (begin, true),
        (act, host.plays_mid_tick),
        (hand_off, true),
        (transmit, true),
        (receive, host.receives_mid_tick),
        (finish, true),
        (save, true),
    ];
    for (step, is_taken) in steps {
        if is_taken && host.machine.step() {
            step(host, shared)?;
            poll_events(host, shared)?;
        }
    }
    host.cell.map().map_or(Ok(()), tiling::check_map)
}

fn receive(host: &mut Host, shared: &mut Shared) -> Checked {
    while host.machine.step()
        && let Some(bytes) = shared.network.receive(host.node(), shared.tick)
    {
        let outcome = host.cell.handle_message(host.machine.now(shared.tick), &bytes);
        log_standing(host, shared);
        outcome.inspect_err(|_| {
            shared.log.about_space(shared.tick, format_args!("{} refuses a message", host.node()));
        })?;
        poll_events(host, shared)?;
    }
    let id = host.cell.id();
    for (_, life, answer) in shared.misdirected_answers.extract_if(.., |(cell, ..)| *cell == id) {
        // A host that has seen the key pass to another entity drops the old client's answers.
        let (cell, game) = (&mut host.cell, &shared.game);
        let key = game.lives[life].key;
        let bearer = cell.world().entity_by_key(key).map(|it| settings_of(cell, it, game));
        if bearer.transpose()?.is_none_or(|it| game.settings[it].life == life) {
            answer.report_to_cell(cell, key)?;
        }
    }
    Ok(())
}

fn log_standing(host: &mut Host, shared: &Shared) {
    if shared.log.is_on() {
        let cells = host.cell.map().into_iter().flat_map(Map::cells).map(|cell| cell.0);
        let standing = format!("{:?} among {:?}", host.cell.status(), Vec::from_iter(cells));
        if standing != host.logged_standing {
            shared.log.about_space(shared.tick, format_args!("{} is {standing}", host.node()));
            host.logged_standing = standing;
        }
    }
}

fn poll_events(host: &mut Host, shared: &mut Shared) -> Checked {
    while let Some(event) = host.cell.poll_event() {
        handle(host, event, shared)?;
    }
    // A cell without a lease may be dead already, and its restores those of an abandoned recovery.
    if !host.restored.is_empty() && host.cell.status() == Status::Active {
        for key in std::mem::take(&mut host.restored) {
            resume(host, key, shared)?;
        }
    }
    Ok(())
}

/// Takes a restored entity into the game.
fn resume(host: &mut Host, key: u64, shared: &mut Shared) -> Checked {
    let payload = host.owned[&key].1;
    shared.audit.restore(payload.life)?;
    shared.game.disturb(payload.life);
    match payload.witness {
        Some(witness) if shared.has(Feature::LastingClients) => {
            shared.clients[shared.game.witnesses[witness].client].restart();
        }
        _ => play::reconnect(host, shared, key)?,
    }
    Ok(())
}

fn handle(host: &mut Host, event: Event, shared: &mut Shared) -> Checked {
    let id = host.cell.id();
    if let Event::Arrived { key, .. }
    | Event::Restored { key, .. }
    | Event::GhostAdded { key, .. }
    | Event::GhostRemoved { key, .. }
    | Event::ParentCleared { key, .. } = event
    {
        shared.log(&host.cell, key, format_args!("{event:?}"));
    }
    match event {
        Event::Arrived { entity, key, from, .. } => {
            let payload = take_in(host, entity, key, shared)?;
            shared.audit.arrive((from, id), payload)?;
            shared.counts.handoffs += 1;
            if let Some(witness) = payload.witness {
                shared.clients[shared.game.witnesses[witness].client].travelled_at = shared.tick;
            }
            plant_on_arrival(host, key, shared)?;
        }
        Event::Restored { entity, key, .. } => {
            let payload = take_in(host, entity, key, shared)?;
            shared.game.restore(payload.life);
            shared.counts.restored += 1;
            host.restored.push(key);
        }
        Event::GhostAdded { entity, .. } => host.arrivals.push(entity),
        Event::ParentCleared { key, .. } => {
            shared.game.lives[host.owned[&key].1.life].was_parent_cleared = true;
        }
        Event::Message { key, bytes, .. } => {
            let copies = 1 + u32::from(shared.has_bug(PlantedBug::DeliverTwice));
            (0..copies).try_for_each(|_| shared.audit.deliver(key, &bytes))?;
        }
        Event::Unsupported { node, feature, .. } => {
            return Err(Breach(Promise::NoRefusal, format!("{node:?} was refused {feature}")));
        }
        Event::Lost { key, .. } => {
            return Err(Breach(Promise::NothingLost, format!("cell {id} gave {key} up")));
        }
        _ => {}
    }
    Ok(())
}

fn take_in(host: &mut Host, entity: EntityId, key: u64, shared: &mut Shared) -> Checked<Payload> {
    let has_witness = host.cell.world().witness_of(entity)?.is_some();
    let payload = Payload::from_bytes(host.cell.payload(entity)?);
    let Some(payload) = payload.filter(|it| it.witness.is_some() == has_witness) else {
        return Err(Breach(Promise::IntactDelivery, format!("{key} arrived incomplete")));
    };
    let is_whole = host.cell.ghost_payload(entity)?.1 == (payload.settings as u32).to_le_bytes();
    let detail = format_args!("{key} arrived with the ghost payload of another time");
    ensure(is_whole, Promise::IntactDelivery, detail)?;
    let is_new = host.owned.insert(key, (entity, payload)).is_none();
    ensure(is_new, Promise::OneOwner, format_args!("{key} arrived twice"))?;
    host.arrivals.push(entity);
    shared.audit.acquire(payload.life, host);
    Ok(payload)
}

fn plant_on_arrival(host: &mut Host, key: u64, shared: &mut Shared) -> Checked {
    let Some(bug) = shared.bug else { return Ok(()) };
    let (entity, world) = (host.owned[&key].0, host.cell.world_mut());
    match (bug, world.witness_of(entity)?) {
        (PlantedBug::ForgetView, Some(witness)) => world.reset_witness(witness)?,
        (PlantedBug::ForgetPairRules, Some(witness)) => {
            for other in world.entities().collect::<Vec<_>>() {
                world.set_pair_visibility(witness, other, PairVisibility::Normal)?;
            }
        }
        (PlantedBug::ForgetViewpoints, Some(witness)) => world.set_viewpoint(witness, 0, None)?,
        (PlantedBug::ForgetParent, _) => world.set_parent(entity, None)?,
        (PlantedBug::ForgetArrival, _) if shared.rng.random_ratio(1, 20) => {
            host.owned.remove(&key);
            world.despawn(entity)?;
        }
        _ => {}
    }
    Ok(())
}

fn act(host: &mut Host, shared: &mut Shared) -> Checked {
    let status = host.cell.advance(host.machine.now(shared.tick))?;
    let is_rogue = status == Status::Suspended && shared.has_bug(PlantedBug::ActWithoutLease);
    if status == Status::Active || is_rogue {
        host.last_acted = shared.tick;
        if !shared.is_calm() {
            play::play(host, shared)?;
        }
    }
    Ok(())
}

fn begin(host: &mut Host, shared: &mut Shared) -> Checked {
    for (_, answer) in host.chunk_answers.extract_if(.., |(due, _)| *due <= shared.tick) {
        host.cell.world_mut().streamer_mut()?.complete(answer);
    }
    host.cell.begin_tick(host.machine.now(shared.tick), &mut host.output)?;
    if host.cell.status() == Status::Active {
        host.last_ticked = shared.tick;
    }
    for request in host.output.chunk_requests() {
        let fails = !shared.is_calm() && shared.rng.random_ratio(1, 10);
        let answer = if fails { request.failed() } else { request.done() };
        host.chunk_answers.push((shared.tick + shared.rng.random_range(1..=5), answer));
    }
    Ok(())
}

fn hand_off(host: &mut Host, shared: &mut Shared) -> Checked {
    while let Some(offload) = host.cell.poll_offload() {
        let Some((entity, payload)) = host.owned.remove(&offload.key) else {
            return Err(Breach(Promise::OneOwner, format!("{offload:?} is not the host's")));
        };
        if !shared.has_bug(PlantedBug::HandOverStaleState) {
            host.cell.set_payload(entity, &payload.to_bytes())?;
        }
        host.cell.hand_off(entity)?;
        shared.log(&host.cell, offload.key, format_args!("handed to cell {}", offload.to));
        shared.audit.depart((host.cell.id(), offload.to), payload);
        if let Some(witness) = payload.witness {
            let client = &mut shared.clients[shared.game.witnesses[witness].client];
            (client.handoffs, client.previous_cell) = (client.handoffs + 1, Some(host.cell.id()));
            client.past.note_handoff();
        }
    }
    Ok(())
}

fn transmit(host: &mut Host, shared: &mut Shared) -> Checked {
    let mut bytes = Vec::new();
    while host.machine.step()
        && let Some(to) = host.cell.poll_transmit(&mut bytes)
    {
        shared.send(host.node(), to, &bytes);
    }
    Ok(())
}

fn finish(host: &mut Host, shared: &mut Shared) -> Checked {
    let is_serving = host.last_ticked == shared.tick && host.cell.status() == Status::Active;
    // A forgetful takeover may bring back an older copy of any witness, so clients reconnect.
    let is_outdated = |witness: usize| {
        shared.clients[shared.game.witnesses[witness].client].generation
            < shared.counts.forgetful_takeovers
    };
    let outdated =
        host.owned.iter().filter(|(_, it)| is_serving && it.1.witness.is_some_and(is_outdated));
    for key in outdated.map(|(&key, _)| key).collect::<Vec<_>>() {
        play::reconnect(host, shared, key)?;
    }
    host.cell.finish_tick(&mut host.output)?;
    if is_serving { serve::serve_clients(host, shared) } else { Ok(()) }
}

fn save(host: &mut Host, shared: &mut Shared) -> Checked {
    if host.cell.checkpoint_due() {
        for (entity, payload) in host.owned.values() {
            host.cell.set_payload(*entity, &payload.to_bytes())?;
        }
        let due = shared.tick + shared.rng.random_range(1..=4);
        host.storing.push_back((due, host.cell.checkpoint()));
        host.checkpoints_taken += 1;
    }
    Ok(())
}
