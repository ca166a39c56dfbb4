//! Chunk streaming inside a world, with anchors that follow entities.

use super::output::TickOutput;
use super::state::World;
use crate::base::error::{Error, Result};
use crate::base::ids::EntityId;
use crate::streaming::{Anchor, AnchorId, Streamer};

pub(crate) fn streaming_is_off() -> Error {
    Error::conflict("this world does not stream chunks; turn that on with Config::streaming")
}

/// Chunks.
impl World {
    /// Keeps the chunks around an entity loaded, until it despawns or the anchor is removed from
    /// the [streamer](World::streamer_mut). The anchor's own position is ignored.
    ///
    /// ```
    /// use worldcell::streaming::{self, Anchor};
    /// use worldcell::{Config, Entity, World};
    ///
    /// let mut world = World::new(Config::new().streaming(streaming::Config::new()))?;
    /// let player = world.spawn(Entity::at(0.0, 0.0))?;
    /// let anchor = world.add_anchor(player, Anchor::new())?;
    /// assert_eq!(world.anchor_of(player)?, Some(anchor));
    /// # Ok::<(), worldcell::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The world does not stream chunks; the entity is stale, is a ghost or has an anchor; or
    /// [`Streamer::add_anchor`] refuses the anchor.
    pub fn add_anchor(&mut self, entity: EntityId, anchor: Anchor) -> Result<AnchorId> {
        let slot = self.owned_slot(entity)?;
        let (x, y) = (self.entities.xs[slot], self.entities.ys[slot]);
        self.streamer_mut()?.add_entity_anchor(entity, x, y, anchor)
    }

    /// The anchor that follows an entity, if it has one. An anchor travels with its entity in a
    /// handoff and gets a new handle, which this finds.
    ///
    /// # Errors
    ///
    /// The world does not stream chunks, or the handle is stale.
    pub fn anchor_of(&self, entity: EntityId) -> Result<Option<AnchorId>> {
        self.entities.slots.resolve(entity)?;
        Ok(self.streamer()?.entity_anchor(entity))
    }

    /// The streamer, for questions about chunks.
    pub fn streamer(&self) -> Result<&Streamer> {
        self.streamer.as_ref().ok_or_else(streaming_is_off)
    }

    /// The streamer, for answering its requests and for regions and free anchors. The world ticks it.
    pub fn streamer_mut(&mut self) -> Result<&mut Streamer> {
        self.streamer.as_mut().ok_or_else(streaming_is_off)
    }

    pub(crate) fn stream_chunks(&mut self, output: &mut TickOutput) -> Result<()> {
        let Some(streamer) = &mut self.streamer else { return Ok(()) };
        streamer.follow_entities(|slot| (self.entities.xs[slot], self.entities.ys[slot]));
        streamer.tick(self.now, &mut output.chunks)
    }
}
