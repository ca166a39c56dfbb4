//! The queue through which other threads feed a world.

use worldcell::Command;

use super::{entity_id, witness_id};
use crate::abi::{Failure, Outcome, call, create, free, open, read, wc_status};
use crate::streaming::completion;
use crate::{wc_entity, wc_entity_id, wc_inbox, wc_ticket, wc_witness_id, wc_world};

fn push(inbox: Option<&wc_inbox>, command: impl FnOnce() -> Outcome<Command>) -> wc_status {
    call(inbox, |inbox| {
        inbox
            .push(command()?)
            .map_err(|full| Failure::new(wc_status::WC_ERROR_INBOX_FULL, full.to_string()))
    })
}

/// Makes a handle through which any number of threads can queue calls for the start of the next
/// tick, even during this one. One thread's calls keep their order. It may outlive the world.
#[unsafe(no_mangle)]
pub extern "C" fn wc_world_inbox(
    world: Option<&wc_world>,
    inbox: Option<&mut *mut wc_inbox>,
) -> wc_status {
    create(inbox, || Ok(open(world)?.inbox()))
}

/// Frees a handle to an inbox. What it has queued stays queued.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_inbox_free(inbox: Option<&mut wc_inbox>) -> wc_status {
    free(inbox)
}

/// Queues `wc_world_spawn`. Give the entity a key, to find it by afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_inbox_spawn(
    inbox: Option<&wc_inbox>,
    entity: *const wc_entity,
) -> wc_status {
    push(inbox, || Ok(Command::spawn(read(entity)?.into())))
}

/// Queues `wc_world_despawn`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_inbox_despawn(inbox: Option<&wc_inbox>, entity: wc_entity_id) -> wc_status {
    push(inbox, || Ok(Command::despawn(entity_id(entity))))
}

/// Queues `wc_world_set_position`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_inbox_set_position(
    inbox: Option<&wc_inbox>,
    entity: wc_entity_id,
    x: f32,
    y: f32,
) -> wc_status {
    push(inbox, || Ok(Command::set_position(entity_id(entity), x, y)))
}

/// Queues `wc_world_set_height`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_inbox_set_height(
    inbox: Option<&wc_inbox>,
    entity: wc_entity_id,
    height: f32,
) -> wc_status {
    push(inbox, || Ok(Command::set_height(entity_id(entity), height)))
}

/// Queues `wc_world_teleport`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_inbox_teleport(
    inbox: Option<&wc_inbox>,
    entity: wc_entity_id,
    x: f32,
    y: f32,
) -> wc_status {
    push(inbox, || Ok(Command::teleport(entity_id(entity), x, y)))
}

/// Queues `wc_world_mark_changed`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_inbox_mark_changed(
    inbox: Option<&wc_inbox>,
    entity: wc_entity_id,
) -> wc_status {
    push(inbox, || Ok(Command::mark_changed(entity_id(entity))))
}

/// Queues `wc_world_set_radius`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_inbox_set_radius(
    inbox: Option<&wc_inbox>,
    witness: wc_witness_id,
    radius: f32,
) -> wc_status {
    push(inbox, || Ok(Command::set_radius(witness_id(witness), radius)))
}

/// Queues `wc_world_set_budget_bytes`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_inbox_set_budget_bytes(
    inbox: Option<&wc_inbox>,
    witness: wc_witness_id,
    budget_bytes: u32,
) -> wc_status {
    push(inbox, || Ok(Command::set_budget_bytes(witness_id(witness), budget_bytes)))
}

/// Queues `wc_world_acknowledge`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_inbox_acknowledge(
    inbox: Option<&wc_inbox>,
    witness: wc_witness_id,
    packet_number: u64,
) -> wc_status {
    push(inbox, || Ok(Command::acknowledge(witness_id(witness), packet_number)))
}

/// Queues `wc_world_acknowledge_window`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_inbox_acknowledge_window(
    inbox: Option<&wc_inbox>,
    witness: wc_witness_id,
    newest: u64,
    earlier: u32,
) -> wc_status {
    push(inbox, || Ok(Command::acknowledge_window(witness_id(witness), newest, earlier)))
}

/// Queues `wc_world_report_lost`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_inbox_report_lost(
    inbox: Option<&wc_inbox>,
    witness: wc_witness_id,
    packet_number: u64,
) -> wc_status {
    push(inbox, || Ok(Command::report_lost(witness_id(witness), packet_number)))
}

/// Queues `wc_world_reset_witness`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_inbox_reset_witness(
    inbox: Option<&wc_inbox>,
    witness: wc_witness_id,
) -> wc_status {
    push(inbox, || Ok(Command::reset_witness(witness_id(witness))))
}

/// Queues `wc_streamer_complete`, on the world's streamer.
#[unsafe(no_mangle)]
pub extern "C" fn wc_inbox_complete_chunk(
    inbox: Option<&wc_inbox>,
    ticket: wc_ticket,
    outcome: u32,
) -> wc_status {
    push(inbox, || Ok(Command::complete_chunk(completion(ticket, outcome)?)))
}
