//! One-off things that happen at a place.

use std::sync::Arc;

use super::state::World;
use crate::base::error::Result;
use crate::base::ids::EntityId;
use crate::interest::EmittedEvent;

/// A shot, a shout or any other one-off thing, to [`emit`](World::emit).
///
/// It reaches each witness that shares a layer with it, and whose entity or one of whose
/// viewpoints is within its radius in the next tick, by that witness's height scale.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct GameEvent {
    entity: Option<EntityId>,
    point: [f32; 3],
    radius: f32,
    layers: u32,
    bytes: Option<u32>,
    id: u64,
    is_reliable: bool,
    lifetime_ticks: u32,
}

impl GameEvent {
    /// At a point.
    pub const fn at(point: [f32; 3]) -> Self {
        Self {
            entity: None,
            point,
            radius: 100.0,
            layers: 1,
            bytes: None,
            id: 0,
            is_reliable: false,
            lifetime_ticks: 64,
        }
    }

    /// Where an entity is when it is emitted. A witness that the entity is
    /// [hidden](crate::PairVisibility::Hidden) from does not get it.
    pub const fn on(entity: EntityId) -> Self {
        Self { entity: Some(entity), ..Self::at([0.0; 3]) }
    }

    /// How far it reaches. Default 100.
    pub const fn radius(self, radius: f32) -> Self {
        Self { radius, ..self }
    }

    /// The layers that it is in, one a bit. Default 1.
    pub const fn layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Its size, which counts against budgets. Default: 16, plus its payload's length.
    pub const fn bytes(self, bytes: u32) -> Self {
        Self { bytes: Some(bytes), ..self }
    }

    /// The host's own number for it. Default 0.
    pub const fn id(self, id: u64) -> Self {
        Self { id, ..self }
    }

    /// On an acknowledged link, repeats it until it is acknowledged or its time runs out. The client
    /// tells a repeat by its [serial](crate::EventItem::serial). Default `false`.
    pub const fn reliable(self, is_reliable: bool) -> Self {
        Self { is_reliable, ..self }
    }

    /// The ticks for which it may wait for budget, or be repeated. After that it counts among the
    /// [expired](crate::TickStats::expired_events). Default 64.
    pub const fn lifetime_ticks(self, lifetime_ticks: u32) -> Self {
        Self { lifetime_ticks, ..self }
    }
}

/// Events.
impl World {
    /// Has the next tick send an event to the witnesses in range, inside their budgets.
    ///
    /// ```
    /// # use worldcell::*;
    /// # let (mut world, mut output) = (World::new(Config::new())?, TickOutput::new());
    /// let player = world.spawn(Entity::at(0.0, 0.0))?;
    /// world.add_witness(Witness::on(player))?;
    /// world.emit(GameEvent::at([250.0, 0.0, 0.0]).radius(400.0).id(17))?;
    /// world.tick(std::time::Duration::ZERO, &mut output)?;
    /// let heard = output.packets().flat_map(|packet| packet.events());
    /// assert!(heard.map(EventItem::id).eq([17]));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If a value is out of its range, the entity is stale, or the tick already has
    /// [`MAX_EVENTS`](crate::limits::MAX_EVENTS).
    pub fn emit(&mut self, event: GameEvent) -> Result<()> {
        self.emit_with_payload(event, &[])
    }

    /// As [`emit`](Self::emit), with bytes that go wherever the event does, into other cells too.
    pub fn emit_with_payload(&mut self, event: GameEvent, payload: &[u8]) -> Result<()> {
        let GameEvent { layers, id, is_reliable, lifetime_ticks, .. } = event;
        let slot = event.entity.map(|entity| self.entities.slots.resolve(entity)).transpose()?;
        let event = EmittedEvent {
            serial: self.next_event,
            at: slot.map_or(event.point, |slot| self.entities.position(slot)),
            entity: slot.map(|slot| self.entities.identities[slot].key),
            radius: event.radius,
            layers,
            bytes: event.bytes.unwrap_or((16 + payload.len()) as u32),
            id,
            is_reliable,
            lifetime_ticks,
            payload: payload.into(),
        };
        event.check()?;
        self.interest.add_event(Arc::new(event))?;
        // Only the count wraps, so the high half goes on naming the cell.
        self.next_event =
            self.next_event >> 32 << 32 | u64::from((self.next_event as u32).wrapping_add(1));
        Ok(())
    }
}
