//! The server: its clients and its tick.

use std::ffi::c_char;
use std::time::Duration;

use worldcell::handoff::Event;
use worldcell::{GroupId, WitnessId, World};
use worldcell_replica::Server;

use crate::abi::{
    Array, Link, Outcome, Record, call, create, free, need, open, read, replica_status_of, slice,
    some, wc_status,
};
use crate::world::{check_alone, witness_id};
use crate::{
    wc_bool, wc_cell, wc_game_event, wc_schema, wc_server, wc_tick_output, wc_witness,
    wc_witness_id, wc_world,
};

/// The smallest budget of a client.
pub const WC_MIN_BUDGET_BYTES: u32 = 12;

const _: () = assert!(WC_MIN_BUDGET_BYTES == worldcell_replica::MIN_BUDGET_BYTES);

/// A server, and its world. The host cannot pass another world by mistake, since it passes none.
pub(crate) struct HostedServer {
    pub(super) inner: Server,
    pub(super) world: Link,
    /// A cell's event whose payload was refused, and that the host has yet to get.
    pub(super) refused_event: Option<Event>,
}

/// A call that changes a server and its world.
#[inline]
pub(super) fn serve(
    server: Option<&mut wc_server>,
    body: impl FnOnce(&mut Server, &mut World) -> Outcome,
) -> wc_status {
    call(server, |server| body(&mut server.inner, open(server.world.handle::<wc_world>())?))
}

/// Tells a stale handle from a witness that is only not connected.
#[inline]
fn live(world: &World, witness: wc_witness_id) -> worldcell::Result<WitnessId> {
    world.entity_of(witness_id(witness)).map(|_| witness_id(witness))
}

/// What to send to one client in this tick.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_datagram {
    /// The witness that it is for.
    pub witness: wc_witness_id,
    /// The key of that witness's entity.
    pub witness_key: u64,
    /// What `wc_client_receive` takes. It is lent until the server next encodes.
    pub bytes: *const u8,
    /// Its length, which is within the client's budget.
    pub length: usize,
}

impl Record for wc_datagram {}

/// Makes a server for a world, which may be a cell's, and which it goes on using. It gives the
/// world a curve named `replica:KIND` for each kind with a position, unless the world has one of
/// that name.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_new(
    schema: Option<&wc_schema>,
    world: Option<&mut wc_world>,
    server: Option<&mut *mut wc_server>,
) -> wc_status {
    let link = Link::to(world.as_deref());
    create(server, || {
        let inner = Server::new(open(schema)?, open(world)?)?;
        Ok(HostedServer { inner, world: link, refused_event: None })
    })
}

/// Frees a server, and leaves its world.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_free(server: Option<&mut wc_server>) -> wc_status {
    free(server)
}

/// Adds a witness to the world, for a client. Its budget is the most bytes in one datagram, headers
/// included, and its link is acknowledged. The connection ends with the witness.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_connect(
    server: Option<&mut wc_server>,
    witness: *const wc_witness,
    id: Option<&mut wc_witness_id>,
) -> wc_status {
    serve(server, |server, world| {
        let id = need(id, "result")?;
        *id = server.connect(world, read(witness)?.build()?)?.to_bits();
        Ok(())
    })
}

/// Sets the most bytes in one of a client's datagrams. The world's own budget for the witness is
/// the server's to steer.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_set_budget_bytes(
    server: Option<&mut wc_server>,
    witness: wc_witness_id,
    budget_bytes: u32,
) -> wc_status {
    serve(server, |server, world| Ok(server.set_budget_bytes(live(world, witness)?, budget_bytes)?))
}

/// Puts a client in a group or takes it out, for fields and in the world too.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_set_group_member(
    server: Option<&mut wc_server>,
    witness: wc_witness_id,
    group: u64,
    member: wc_bool,
) -> wc_status {
    serve(server, |server, world| {
        let witness = live(world, witness)?;
        Ok(server.set_group_member(world, witness, GroupId(group), member != 0)?)
    })
}

/// Emits an event, which clients in range get among their changes. It is not split, so it must fit
/// in their datagrams.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_emit(
    server: Option<&mut wc_server>,
    event: *const wc_game_event,
    payload: *const u8,
    length: usize,
) -> wc_status {
    serve(server, |server, world| {
        Ok(server.emit(world, read(event)?.into(), slice(payload, length, "payload")?)?)
    })
}

/// Takes in a client's acknowledgement, late, repeated or in any order. One that is refused can be
/// dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_receive(
    server: Option<&mut wc_server>,
    witness: wc_witness_id,
    bytes: *const u8,
    length: usize,
) -> wc_status {
    serve(server, |server, world| {
        let witness = live(world, witness)?;
        Ok(server.receive(world, witness, slice(bytes, length, "bytes")?)?)
    })
}

/// Runs the world's tick, with `wc_server_commit` between its halves and `wc_server_encode` after
/// it. If only the commit fails, the tick has still run. A cell's world refuses it.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_tick(
    server: Option<&mut wc_server>,
    now_ns: u64,
    output: Option<&mut wc_tick_output>,
) -> wc_status {
    call(server, |server| {
        let (world, output) = (server.world.handle(), open(output)?);
        check_alone(world.as_deref())?;
        Ok(server.inner.tick(open(world)?, Duration::from_nanos(now_ns), output)?)
    })
}

/// Takes each entity's move since the last call as its velocity, and in a cell passes changed
/// fields on to ghosts. Call it once a tick, after the game's moves, and before
/// `wc_world_finish_tick` or `wc_cell_begin_tick`. An entity beyond its position field's reach
/// gives an error, and the others are still committed.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_commit(server: Option<&mut wc_server>) -> wc_status {
    call(server, |HostedServer { inner, world, .. }| {
        Ok(match world.lender::<wc_cell>() {
            None => inner.commit(open(world.handle::<wc_world>())?),
            cell => inner.commit_cell(&mut open(cell)?.inner),
        }?)
    })
}

/// Turns the packets of the tick that has just ended into datagrams, on the world's threads. Call
/// it before anything else changes the world.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_encode(
    server: Option<&mut wc_server>,
    output: Option<&wc_tick_output>,
) -> wc_status {
    serve(server, |server, world| Ok(server.encode(world, open(output)?)?))
}

/// Lists the last tick's datagrams, at most one for each client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_datagrams(
    server: Option<&wc_server>,
    datagrams: *mut wc_datagram,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(server, |server| {
        let all = server.inner.datagrams().map(|datagram| wc_datagram {
            witness: datagram.witness().to_bits(),
            witness_key: datagram.witness_key(),
            bytes: datagram.bytes().as_ptr(),
            length: datagram.bytes().len(),
        });
        Array::of_records(datagrams, size, capacity, count)?.fill(all)
    })
}

/// The client at an index among those for which, in the last tick, something was larger than a
/// whole datagram. Such an event is dropped, and such an entity waits for a greater budget. Past
/// the last one it gives `WC_NONE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_refusal(
    server: Option<&wc_server>,
    index: usize,
    witness: Option<&mut wc_witness_id>,
    error: Option<&mut wc_status>,
    text: *mut c_char,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(server, |server| {
        let (witness, error) = (need(witness, "witness")?, need(error, "error")?);
        let text = Array::new(text, capacity, count)?;
        let (refused, cause) = some(server.inner.refusals().get(index))?;
        (*witness, *error) = (refused.to_bits(), replica_status_of(cause));
        text.print(cause)
    })
}
