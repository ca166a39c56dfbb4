//! The server as a cell's [`Host`], around the game's own.

use worldcell::handoff::Event;
use worldcell::{Cell, EntityId, Host};

use super::payload::Luggage;
use super::state::Server;
use crate::error::Result;

struct Wrapper<'a, H> {
    server: &'a mut Server,
    game: &'a mut H,
}

impl Server {
    /// Wraps the game's [`Host`], so that fields and clients' sessions travel beside what the game
    /// saves. The game reads back only its own payloads. Pass the result wherever a host is wanted,
    /// such as to a NATS node; the next [`commit_cell`](Self::commit_cell) gives any error.
    /// Every checkpoint then saves every entity, whatever [`Host::take_changed`] says.
    ///
    /// ```
    /// # use worldcell::{Cell, Host, TickOutput};
    /// # use worldcell_replica::{Result, Server};
    /// fn tick(cell: &mut Cell, server: &mut Server, game: &mut impl Host) -> Result<()> {
    /// #   let (now, output) = (std::time::Duration::ZERO, &mut TickOutput::new());
    ///     server.commit_cell(cell)?;
    ///     cell.begin_tick(now, output)?;
    ///     cell.dispatch_events(&mut server.host(game));
    ///     cell.hand_off_with(&mut server.host(game))?;
    ///     cell.finish_tick(output)?;
    ///     server.encode(cell.world_mut(), output)
    /// }
    /// ```
    pub fn host<'a>(&'a mut self, game: &'a mut impl Host) -> impl Host + 'a {
        Wrapper { server: self, game }
    }
}

impl<H> Wrapper<'_, H> {
    fn note(&mut self, result: Result<()>) {
        self.server.host_error = self.server.host_error.take().or(result.err());
    }

    /// Puts the server's payload around the game's.
    fn wrap(&mut self, entity: EntityId, key: u64, payload: &mut Vec<u8>, has_journey: bool) {
        let packed = self.server.pack(entity, key, payload, has_journey);
        self.note(packed);
        std::mem::swap(payload, &mut self.server.payload);
    }
}

impl<H: Host> Host for Wrapper<'_, H> {
    fn save(&mut self, entity: EntityId, key: u64, payload: &mut Vec<u8>) {
        self.game.save(entity, key, payload);
        self.wrap(entity, key, payload, false);
    }

    fn save_for_handoff(&mut self, entity: EntityId, key: u64, payload: &mut Vec<u8>) {
        self.game.save_for_handoff(entity, key, payload);
        self.wrap(entity, key, payload, true);
    }

    fn handed_off(&mut self, entity: EntityId, key: u64) {
        self.server.give_away(entity);
        self.game.handed_off(entity, key);
    }

    fn handle(&mut self, cell: &mut Cell, event: Event) {
        let handled = self.server.handle_event(cell, &event);
        self.note(handled.map(drop));
        // The game gets its own part back even if the rest was of another schema.
        if let Event::Arrived { entity, .. } | Event::Restored { entity, .. } = event
            && let Ok(Ok(luggage)) = cell.payload(entity).map(Luggage::read)
        {
            let extra = luggage.extra.to_vec();
            let unwrapped = cell.set_payload(entity, &extra);
            self.note(unwrapped.map_err(Into::into));
        }
        self.game.handle(cell, event);
    }
}
