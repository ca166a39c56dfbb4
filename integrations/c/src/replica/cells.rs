//! A server in a cell. It uses both payloads of every replicated entity.

use super::HostedServer;
use crate::abi::{Failure, Outcome, Slot, call, open, some, wc_status};
use crate::handoff::HostedCell;
use crate::{wc_cell, wc_cell_event, wc_entity_id, wc_server};

fn cell_of<'a>(server: &HostedServer) -> Outcome<&'a mut HostedCell> {
    match server.world.lender::<wc_cell>() {
        None => {
            Err(Failure::new(wc_status::WC_ERROR_CONFLICT, "the server's world is not a cell's"))
        }
        cell => open(cell),
    }
}

/// Sets an entity's payload for a checkpoint, in place of `wc_cell_set_payload`: its fields, its
/// client's settings, and `extra` for whatever else the game keeps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_save(
    server: Option<&mut wc_server>,
    entity: wc_entity_id,
    extra: *const u8,
    length: usize,
) -> wc_status {
    call(server, |server| {
        cell_of(server)?.give(entity, extra, length, |cell, entity, extra| {
            server.inner.save(cell, entity, extra)
        })
    })
}

/// In place of `wc_cell_hand_off`, hands over an entity with its fields, its client's session and
/// `extra`. The client's acknowledgements must go to the new cell from now on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_hand_off(
    server: Option<&mut wc_server>,
    entity: wc_entity_id,
    extra: *const u8,
    length: usize,
) -> wc_status {
    call(server, |server| {
        cell_of(server)?.give(entity, extra, length, |cell, entity, extra| {
            server.inner.hand_off(cell, entity, extra)
        })
    })
}

/// In place of `wc_cell_poll_event`, acts on the cell's next event and gives it, or `WC_NONE`. For
/// an entity that has arrived or was restored, the bytes are its `extra`. Drain them before
/// `wc_cell_finish_tick`. If a payload is refused, the next call gives its event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_poll_event(
    server: Option<&mut wc_server>,
    event: *mut wc_cell_event,
    size: usize,
) -> wc_status {
    call(server, |server| {
        let (slot, cell) = (Slot::new(event, size)?, cell_of(server)?);
        if let Some(refused) = server.refused_event.take() {
            return slot.put(wc_cell_event::new(cell, refused, Vec::new()));
        }
        let next = some(cell.inner.poll_event())?;
        match server.inner.handle_event(&mut cell.inner, &next) {
            Ok(extra) => slot.put(wc_cell_event::new(cell, next, extra)),
            Err(error) => {
                server.refused_event = Some(next);
                Err(error.into())
            }
        }
    })
}
