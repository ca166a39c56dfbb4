//! The same state as ghost, handoff and checkpoint payload.

use worldcell::handoff::Event;
use worldcell::limits::MAX_PAYLOAD_BYTES;
use worldcell::{Cell, EntityId, World};

use super::clients::MIN_BUDGET_BYTES;
use super::connection::{Connection, Ledger};
use super::payload::{self, Image, Journey, Luggage};
use super::rows::NOBODY;
use super::state::Server;
use crate::error::{Result, ensure};
use crate::schema::each_field;

/// Cells. The server then uses both payloads of every entity. A game that has a
/// [`Host`](worldcell::Host) needs only [`commit_cell`](Self::commit_cell) and [`host`](Self::host).
impl Server {
    /// As [`commit`](Self::commit), and passes changed fields on to ghosts. Call it once a tick,
    /// before [`Cell::begin_tick`].
    ///
    /// # Errors
    ///
    /// As `commit`, if the cell refuses a payload, or if the [`host`](Self::host) has met an error
    /// since the last call.
    pub fn commit_cell(&mut self, cell: &mut Cell) -> Result<()> {
        let committed = self.commit(cell.world_mut());
        self.connections.follow(cell.world());
        if self.unpublished.is_none() {
            let entities = self.rows.0.iter().map(|row| row.entity);
            self.unpublished = Some(entities.filter(|&entity| entity != NOBODY).collect());
        }
        while let Some(entity) = self.unpublished.as_mut().and_then(Vec::pop) {
            self.publish(cell, entity)?;
        }
        self.host_error.take().map_or(committed, Err)
    }

    fn publish(&mut self, cell: &mut Cell, entity: EntityId) -> Result<()> {
        if self.owned_row(cell.world(), entity).is_ok() {
            let row = &mut self.rows.0[entity.index()];
            row.is_unpublished = false;
            payload::write_image(&mut self.image, &self.schema, Some(row), true);
            cell.set_ghost_payload(entity, &self.image)?;
        }
        Ok(())
    }

    /// Sets an entity's payload for a checkpoint, in place of [`Cell::set_payload`]: its fields, its
    /// client's settings, and `extra` for whatever else the game keeps.
    ///
    /// # Errors
    ///
    /// If the entity is not owned here, or the payload is over the cell's limit.
    pub fn save(&mut self, cell: &mut Cell, entity: EntityId, extra: &[u8]) -> Result<()> {
        self.pack(entity, cell.world().key(entity)?, extra, false)?;
        Ok(cell.set_payload(entity, &self.payload)?)
    }

    /// Hands over an entity that [`Cell::poll_offload`] gave, with its fields, its client's session
    /// and `extra`. The client's acknowledgements must go to the new cell from now on.
    ///
    /// # Errors
    ///
    /// As [`save`](Self::save), or if the cell refuses. The entity then stays.
    pub fn hand_off(&mut self, cell: &mut Cell, entity: EntityId, extra: &[u8]) -> Result<()> {
        if self.rows.get(entity).is_some_and(|row| row.is_unpublished) {
            self.publish(cell, entity)?;
        }
        self.pack(entity, cell.world().key(entity)?, extra, true)?;
        cell.set_payload(entity, &self.payload)?;
        cell.hand_off(entity)?;
        self.give_away(entity);
        Ok(())
    }

    pub(super) fn give_away(&mut self, entity: EntityId) {
        if self.rows.get(entity).is_some() {
            self.gaits.give_away(&mut self.rows.0[entity.index()]);
        }
    }

    /// Writes an entity's payload into `self.payload`.
    pub(super) fn pack(
        &mut self,
        entity: EntityId,
        key: u64,
        extra: &[u8],
        has_journey: bool,
    ) -> Result<()> {
        let (mut client, mut journey) = (None, Vec::new());
        if let Some(connection) = self.connections.on(key) {
            client = Some((connection.terms.clone(), connection.ledger.stream.session.generation));
            if has_journey {
                let next_tick = self.encoded_tick + 1;
                let started =
                    Journey::start(connection, &self.rows, &self.schema.layouts, next_tick);
                payload::append(&mut journey, &started)?;
            }
        }
        payload::write_image(&mut self.image, &self.schema, self.rows.get(entity), false);
        // A view too large to travel is sent afresh instead.
        if self.image.len() + extra.len() + journey.len() + (1 << 12) > MAX_PAYLOAD_BYTES {
            journey.clear();
        }
        Luggage { image: &self.image, client, extra, journey: &journey }.write(&mut self.payload)
    }

    /// Acts on one of the cell's events, and for an entity that has arrived or was restored gives
    /// back its `extra`. Pass it every event, before [`Cell::finish_tick`].
    ///
    /// # Errors
    ///
    /// If a payload is corrupt, or of another version or schema. The entity is then in the world
    /// but not replicated, until the game [inserts](Self::insert) it.
    pub fn handle_event(&mut self, cell: &mut Cell, event: &Event) -> Result<Vec<u8>> {
        match *event {
            Event::GhostAdded { entity, key, .. } | Event::GhostPayload { entity, key, .. } => {
                // An event may be stale by now, and an entity that is not replicated has no payload.
                if let Ok((_, mut bytes @ [_, ..])) = cell.ghost_payload(entity)
                    && let Some(image) = payload::read_image(&mut bytes, &self.schema, key)?
                {
                    self.adopt(cell.world(), entity, key, &image, true);
                }
                Ok(Vec::new())
            }
            Event::Arrived { entity, key, .. } => self.unpack(cell, entity, key, true),
            Event::Restored { entity, key, .. } => self.unpack(cell, entity, key, false),
            _ => Ok(Vec::new()),
        }
    }

    fn adopt(&mut self, world: &World, entity: EntityId, key: u64, image: &Image, is_ghost: bool) {
        let is_new = self.kind(entity) != Some(image.kind);
        if is_new {
            self.occupy(entity, key, image.kind);
        }
        let (row, layout) = (&mut self.rows.0[entity.index()], &self.schema.layouts[image.kind]);
        for field in each_field(image.fields) {
            let bytes = (layout.blobs >> field & 1 == 1).then_some(image.blobs[field]);
            row.store(field, image.codes[field], bytes, self.round);
        }
        (row.owner, row.group) = (image.owner, image.group);
        if std::mem::replace(&mut row.is_ghost, is_ghost) != is_ghost || is_new {
            row.is_unpublished = false;
            self.follow(world, entity);
        }
    }

    fn unpack(
        &mut self,
        cell: &mut Cell,
        entity: EntityId,
        key: u64,
        may_go_on: bool,
    ) -> Result<Vec<u8>> {
        let bytes = cell.payload(entity).unwrap_or_default().to_vec();
        if bytes.is_empty() {
            return Ok(bytes);
        }
        let Luggage { mut image, client, extra, journey } = Luggage::read(&bytes)?;
        // After a change of schema the values are lost, but the client is still served.
        let (image, world) = (payload::read_image(&mut image, &self.schema, key), cell.world_mut());
        if let Ok(Some(image)) = &image {
            self.adopt(world, entity, key, image, false);
            self.tell_owner(world, entity);
            self.unpublish(entity);
            if !may_go_on {
                world.mark_changed(entity)?;
            }
        }
        if let (Some((terms, generation)), Some(witness)) = (client, world.witness_of(entity)?) {
            let is_sound = terms.pace.budget_bytes >= MIN_BUDGET_BYTES && generation < u32::MAX - 1;
            ensure(is_sound, "the payload's connection is impossible")?;
            let ledger = if may_go_on && image.is_ok() && !journey.is_empty() {
                let now = (self.round - 1, self.encoded_tick + 1);
                payload::read::<Journey>(journey)?.end(
                    world,
                    &self.rows,
                    &self.schema.layouts,
                    (key, &terms.groups),
                    now,
                )?
            } else {
                world.reset_witness(witness)?;
                Ledger::new(generation + 1, world.tick_number())
            };
            self.connections.insert(Connection::new(witness, key, terms, ledger));
        }
        image.map(|_| extra.to_vec())
    }
}
