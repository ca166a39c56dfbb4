//! The client: datagrams in, mirrors and an acknowledgement out.

use worldcell_replica::{Change, Client, Mirror, Value};

use super::{bytes_of, typed};
use crate::abi::{
    Array, Failure, Outcome, Record, Slot, ask, call, create, free, open, slice, some, wc_status,
};
use crate::{wc_bool, wc_client, wc_schema, wc_vec3};

/// What a datagram did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum wc_change_kind {
    /// Something that has no value of its own.
    Other = 0,
    /// An entity came into view.
    Spawned = 1,
    /// An entity has new values, or this client has gained or lost it as its owner.
    Changed = 2,
    /// An entity went out of view or ended.
    Despawned = 3,
    /// The server emitted an event in range. Each is given once.
    Event = 4,
}

/// One thing that a datagram did. The fields that its kind does not speak of are 0.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_change {
    /// What happened.
    pub kind: wc_change_kind,
    /// Always 0.
    pub reserved: u32,
    /// The entity's key.
    pub key: u64,
    /// Bit `n` is set if its field `n` changed.
    pub fields: u64,
    /// The id that the game gave the event.
    pub id: u64,
    /// The event's payload. It is lent until the client next receives.
    pub bytes: *const u8,
    /// Its length.
    pub length: usize,
}

impl Record for wc_change {}

impl From<Change<'_>> for wc_change {
    fn from(change: Change<'_>) -> Self {
        use wc_change_kind as Kind;
        let (kind, key, fields, id, bytes) = match change {
            Change::Spawned { key, .. } => (Kind::Spawned, key, 0, 0, &[][..]),
            Change::Changed { key, fields, .. } => (Kind::Changed, key, fields, 0, &[][..]),
            Change::Despawned { key, .. } => (Kind::Despawned, key, 0, 0, &[][..]),
            Change::Event { id, payload, .. } => (Kind::Event, 0, 0, id, payload),
            _ => (Kind::Other, 0, 0, 0, &[][..]),
        };
        Self { kind, reserved: 0, key, fields, id, bytes: bytes.as_ptr(), length: bytes.len() }
    }
}

/// A client's copy of one entity, but for its fields.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct wc_mirror {
    /// The entity's key.
    pub key: u64,
    /// The server's tick of its newest state.
    pub tick: u64,
    /// The number of its kind.
    pub kind: usize,
    /// Whether this client owns it.
    pub is_owned: wc_bool,
    /// Always 0.
    pub reserved: u32,
}

impl Record for wc_mirror {}

impl From<Mirror<'_>> for wc_mirror {
    fn from(mirror: Mirror<'_>) -> Self {
        Self {
            key: mirror.key(),
            tick: mirror.tick(),
            kind: mirror.kind(),
            is_owned: mirror.is_owned().into(),
            reserved: 0,
        }
    }
}

#[inline]
fn get<'a>(client: &'a Client, key: u64, field: usize, tick: Option<&f64>) -> Outcome<Value<'a>> {
    let mirror = client.entity(key).ok_or_else(|| {
        Failure::new(wc_status::WC_ERROR_UNKNOWN, format!("entity {key} is not in view"))
    })?;
    let value = tick.map_or_else(|| mirror.field(field), |&tick| mirror.field_at(field, tick));
    value.ok_or_else(|| {
        Failure::new(
            wc_status::WC_ERROR_INVALID_VALUE,
            format!("entity {key} has no field {field}"),
        )
    })
}

/// Makes a client that knows nothing yet.
#[unsafe(no_mangle)]
pub extern "C" fn wc_client_new(
    schema: Option<&wc_schema>,
    client: Option<&mut *mut wc_client>,
) -> wc_status {
    create(client, || Ok(Client::new(open(schema)?)))
}

/// Frees a client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_client_free(client: Option<&mut wc_client>) -> wc_status {
    free(client)
}

/// Applies a datagram, and says whether it did. One that is repeated or was overtaken is ignored,
/// and the server makes up for it. One that is refused can be dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_client_receive(
    client: Option<&mut wc_client>,
    bytes: *const u8,
    length: usize,
    applied: Option<&mut wc_bool>,
) -> wc_status {
    ask(client, applied, |client| Ok(client.receive(slice(bytes, length, "bytes")?)?.into()))
}

/// Copies the bytes for `wc_server_receive`, at most 40. Send them about once a tick, also before
/// the first datagram and while none comes. Any may be lost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_client_acknowledgement(
    client: Option<&wc_client>,
    bytes: *mut u8,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(client, |client| {
        Array::new(bytes, capacity, count)?.fill(client.acknowledgement().iter().copied())
    })
}

/// Lists what the last `wc_client_receive` did, in order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_client_changes(
    client: Option<&wc_client>,
    changes: *mut wc_change,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(client, |client| {
        Array::of_records(changes, size, capacity, count)?.fill(client.changes().map(Into::into))
    })
}

/// The entity with this key, or `WC_NONE` if it is not in view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_client_entity(
    client: Option<&wc_client>,
    key: u64,
    mirror: *mut wc_mirror,
    size: usize,
) -> wc_status {
    call(client, |client| Slot::new(mirror, size)?.put(some(client.entity(key))?.into()))
}

/// Lists the entities in view, by rising key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_client_entities(
    client: Option<&wc_client>,
    mirrors: *mut wc_mirror,
    size: usize,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(client, |client| {
        Array::of_records(mirrors, size, capacity, count)?.fill(client.entities().map(Into::into))
    })
}

/// The number of entities in view.
#[unsafe(no_mangle)]
pub extern "C" fn wc_client_entity_count(
    client: Option<&wc_client>,
    count: Option<&mut usize>,
) -> wc_status {
    ask(client, count, |client| Ok(client.len()))
}

/// The server's tick of the newest datagram, or 0 before the first.
#[unsafe(no_mangle)]
pub extern "C" fn wc_client_tick(client: Option<&wc_client>, tick: Option<&mut u64>) -> wc_status {
    ask(client, tick, |client| Ok(client.tick()))
}

/// Moves the client's clock on by a frame's time, in ticks, and gives it. Read fields at that tick
/// to extrapolate, or a few ticks earlier to interpolate.
#[unsafe(no_mangle)]
pub extern "C" fn wc_client_advance(
    client: Option<&mut wc_client>,
    elapsed_ticks: f64,
    tick: Option<&mut f64>,
) -> wc_status {
    ask(client, tick, |client| Ok(client.advance(elapsed_ticks)))
}

/// Reads a position at a tick, or with null the newest. It is interpolated from 32 ticks before the
/// newest datagram's on, and extrapolated as far as its field allows. An entity that is not in view
/// gives `WC_ERROR_UNKNOWN`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_client_get_position(
    client: Option<&wc_client>,
    key: u64,
    field: usize,
    tick: Option<&f64>,
    position: Option<&mut wc_vec3>,
) -> wc_status {
    ask(client, position, |client| {
        typed::<[f32; 3]>(field, get(client, key, field, tick)?).map(Into::into)
    })
}

/// As `wc_client_get_position`, for a float or an angle, which is interpolated too.
#[unsafe(no_mangle)]
pub extern "C" fn wc_client_get_float(
    client: Option<&wc_client>,
    key: u64,
    field: usize,
    tick: Option<&f64>,
    value: Option<&mut f32>,
) -> wc_status {
    ask(client, value, |client| typed(field, get(client, key, field, tick)?))
}

/// As `wc_client_get_position`, for an integer.
#[unsafe(no_mangle)]
pub extern "C" fn wc_client_get_integer(
    client: Option<&wc_client>,
    key: u64,
    field: usize,
    tick: Option<&f64>,
    value: Option<&mut i64>,
) -> wc_status {
    ask(client, value, |client| typed(field, get(client, key, field, tick)?))
}

/// As `wc_client_get_position`, for a bool.
#[unsafe(no_mangle)]
pub extern "C" fn wc_client_get_bool(
    client: Option<&wc_client>,
    key: u64,
    field: usize,
    tick: Option<&f64>,
    value: Option<&mut wc_bool>,
) -> wc_status {
    ask(client, value, |client| {
        typed::<bool>(field, get(client, key, field, tick)?).map(Into::into)
    })
}

/// As `wc_client_get_position`, for a reference. It gives `WC_NONE` while that entity is not in
/// view.
#[unsafe(no_mangle)]
pub extern "C" fn wc_client_get_reference(
    client: Option<&wc_client>,
    key: u64,
    field: usize,
    tick: Option<&f64>,
    referent: Option<&mut u64>,
) -> wc_status {
    ask(client, referent, |client| some(typed(field, get(client, key, field, tick)?)?))
}

/// Copies the newest bytes of a field, as a list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_client_get_bytes(
    client: Option<&wc_client>,
    key: u64,
    field: usize,
    bytes: *mut u8,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(client, |client| {
        Array::new(bytes, capacity, count)?.fill(bytes_of(field, get(client, key, field, None)?)?)
    })
}
