//! The server's entities, and writing and reading their fields.

use bytemuck::TransparentWrapper;
use worldcell::GroupId;
use worldcell_replica::{FieldValue, Value};

use super::{Flag, HostedServer, Reference, bytes_of, optional_key, serve, typed};
use crate::abi::{Array, Outcome, ask, call, open, slice, some, wc_status};
use crate::world::{entity_id, entity_ids};
use crate::{wc_bool, wc_entity_id, wc_flag, wc_server, wc_world};

#[inline]
fn set(
    server: Option<&mut wc_server>,
    entity: wc_entity_id,
    field: usize,
    value: Value<'_>,
) -> wc_status {
    serve(server, |server, world| Ok(server.set_field(world, entity_id(entity), field, value)?))
}

/// `view` gives the host's values the type of their form.
#[inline]
unsafe fn set_column<T, V: FieldValue>(
    server: Option<&mut wc_server>,
    field: usize,
    (entities, values, count): (*const wc_entity_id, *const T, usize),
    view: fn(&[T]) -> &[V],
) -> wc_status {
    serve(server, |server, world| {
        let values = view(slice(values, count, "values")?);
        Ok(server.set_column(world, entity_ids(entities, count)?, field, values)?)
    })
}

#[inline]
fn get(server: &HostedServer, entity: wc_entity_id, field: usize) -> Outcome<Value<'_>> {
    let world = server.world.handle::<wc_world>();
    Ok(server.inner.field(open(world.as_deref())?, entity_id(entity), field)?)
}

/// Replicates one of the world's entities as a kind, with every field at its default. This sets its
/// sizes and its curve in the world. Clients never hear of the world's other entities.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_insert(
    server: Option<&mut wc_server>,
    entity: wc_entity_id,
    kind: usize,
) -> wc_status {
    serve(server, |server, world| Ok(server.insert(world, entity_id(entity), kind)?))
}

/// The kind of a replicated entity, or `WC_NONE`. It is kept until the tick after a despawn.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_kind(
    server: Option<&wc_server>,
    entity: wc_entity_id,
    kind: Option<&mut usize>,
) -> wc_status {
    ask(server, kind, |server| some(server.inner.kind(entity_id(entity))))
}

/// Gives an entity to the client whose witness is on the entity with the key `owner`, or to none
/// with `WC_NO_KEY`. At first its owner is its own key.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_set_owner(
    server: Option<&mut wc_server>,
    entity: wc_entity_id,
    owner: u64,
) -> wc_status {
    serve(server, |server, world| {
        Ok(server.set_owner(world, entity_id(entity), optional_key(owner))?)
    })
}

/// Sets the group whose members are sent an entity's group fields, or with null none.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_set_group(
    server: Option<&mut wc_server>,
    entity: wc_entity_id,
    group: Option<&u64>,
) -> wc_status {
    serve(server, |server, world| {
        Ok(server.set_group(world, entity_id(entity), group.copied().map(GroupId))?)
    })
}

/// Writes a float or an angle. It is sent only if it differs after quantizing.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_set_float(
    server: Option<&mut wc_server>,
    entity: wc_entity_id,
    field: usize,
    value: f32,
) -> wc_status {
    set(server, entity, field, Value::Float(value))
}

/// Writes an integer.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_set_integer(
    server: Option<&mut wc_server>,
    entity: wc_entity_id,
    field: usize,
    value: i64,
) -> wc_status {
    set(server, entity, field, Value::Integer(value))
}

/// Writes a bool.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_set_bool(
    server: Option<&mut wc_server>,
    entity: wc_entity_id,
    field: usize,
    value: wc_bool,
) -> wc_status {
    set(server, entity, field, Value::Bool(value != 0))
}

/// Writes a reference, which may be `WC_NO_KEY`.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_set_reference(
    server: Option<&mut wc_server>,
    entity: wc_entity_id,
    field: usize,
    key: u64,
) -> wc_status {
    set(server, entity, field, Value::Reference(optional_key(key)))
}

/// Writes bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_set_bytes(
    server: Option<&mut wc_server>,
    entity: wc_entity_id,
    field: usize,
    bytes: *const u8,
    length: usize,
) -> wc_status {
    serve(server, |server, world| {
        Ok(server.set_field(
            world,
            entity_id(entity),
            field,
            Value::Bytes(slice(bytes, length, "bytes")?),
        )?)
    })
}

/// As `wc_server_set_float` for `count` entities, or for none if any of the input is bad.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_set_floats(
    server: Option<&mut wc_server>,
    field: usize,
    entities: *const wc_entity_id,
    values: *const f32,
    count: usize,
) -> wc_status {
    set_column(server, field, (entities, values, count), |values| values)
}

/// As `wc_server_set_integer` for `count` entities, or for none if any of the input is bad.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_set_integers(
    server: Option<&mut wc_server>,
    field: usize,
    entities: *const wc_entity_id,
    values: *const i64,
    count: usize,
) -> wc_status {
    set_column(server, field, (entities, values, count), |values| values)
}

/// As `wc_server_set_bool` for `count` entities, or for none if any of the input is bad.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_set_bools(
    server: Option<&mut wc_server>,
    field: usize,
    entities: *const wc_entity_id,
    values: *const wc_flag,
    count: usize,
) -> wc_status {
    set_column(server, field, (entities, values, count), Flag::wrap_slice)
}

/// As `wc_server_set_reference` for `count` entities, or for none if any of the input is bad.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_set_references(
    server: Option<&mut wc_server>,
    field: usize,
    entities: *const wc_entity_id,
    keys: *const u64,
    count: usize,
) -> wc_status {
    set_column(server, field, (entities, keys, count), Reference::wrap_slice)
}

/// Reads a float or an angle, as quantized.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_get_float(
    server: Option<&wc_server>,
    entity: wc_entity_id,
    field: usize,
    value: Option<&mut f32>,
) -> wc_status {
    ask(server, value, |server| typed(field, get(server, entity, field)?))
}

/// Reads an integer.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_get_integer(
    server: Option<&wc_server>,
    entity: wc_entity_id,
    field: usize,
    value: Option<&mut i64>,
) -> wc_status {
    ask(server, value, |server| typed(field, get(server, entity, field)?))
}

/// Reads a bool.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_get_bool(
    server: Option<&wc_server>,
    entity: wc_entity_id,
    field: usize,
    value: Option<&mut wc_bool>,
) -> wc_status {
    ask(server, value, |server| typed::<bool>(field, get(server, entity, field)?).map(Into::into))
}

/// Reads a reference, or gives `WC_NONE` if it has no key.
#[unsafe(no_mangle)]
pub extern "C" fn wc_server_get_reference(
    server: Option<&wc_server>,
    entity: wc_entity_id,
    field: usize,
    key: Option<&mut u64>,
) -> wc_status {
    ask(server, key, |server| some(typed(field, get(server, entity, field)?)?))
}

/// Copies bytes, as a list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wc_server_get_bytes(
    server: Option<&wc_server>,
    entity: wc_entity_id,
    field: usize,
    bytes: *mut u8,
    capacity: usize,
    count: Option<&mut usize>,
) -> wc_status {
    call(server, |server| {
        Array::new(bytes, capacity, count)?.fill(bytes_of(field, get(server, entity, field)?)?)
    })
}
