//! The server's tick, for one world and for two cells.
//!
//! The cells share this process, and pass their messages through a list. In a real game each has a
//! process of its own, and stores checkpoints.

use std::time::Duration;

use worldcell::handoff::{self, Coordinator, Event, Node, Status};
use worldcell::partition::{self, Map};
use worldcell::{Cell, CellId, Config, Rect, SpaceId, World};

use crate::Fallible;
use crate::game::HALF_SIDE;
use crate::host::Host;

const CREATURES: usize = 1500;

pub(crate) enum Space {
    Alone(Box<(Host, World)>),
    Cells { cells: Vec<(Host, Cell)>, coordinator: Box<Coordinator>, mail: Vec<(Node, Vec<u8>)> },
}

impl Space {
    pub(crate) fn new(cells: u32) -> Fallible<Self> {
        let start = |id: u32| -> Fallible<_> {
            let mut world = World::new(Config::new())?;
            let mut host = Host::new(&mut world, 1000 + u64::from(id))?;
            (0..CREATURES / cells as usize)
                .try_for_each(|_| host.spawn(&mut world, None).map(drop))?;
            Ok((host, world))
        };
        if cells == 1 {
            return Ok(Self::Alone(start(0)?.into()));
        }
        let config = handoff::Config::new(partition::Config::new().ghost_distance(40.0))
            .checkpoint_every(None);
        let map = Map::new(
            SpaceId(0),
            Rect::new(-HALF_SIDE, -HALF_SIDE, HALF_SIDE, HALF_SIDE),
            cells as usize,
        )?;
        let cells = (0..cells).map(|id| {
            let (host, world) = start(id)?;
            Ok((host, Cell::new(world, CellId(id), config.clone())?))
        });
        let cells = cells.collect::<Fallible<_>>()?;
        Ok(Self::Cells {
            cells,
            coordinator: Coordinator::new(map, config, 1)?.into(),
            mail: Vec::new(),
        })
    }

    pub(crate) fn hosts(&self) -> Vec<(&Host, &World)> {
        match self {
            Self::Alone(alone) => vec![(&alone.0, &alone.1)],
            Self::Cells { cells, .. } => {
                cells.iter().map(|(host, cell)| (host, cell.world())).collect()
            }
        }
    }

    pub(crate) fn tick(&mut self, now: Duration, is_playing: bool) -> Fallible {
        match self {
            Self::Alone(alone) => {
                let (host, world) = &mut **alone;
                host.listen(world)?;
                host.play(world, world.entities().filter(|_| is_playing).collect())?;
                host.server.tick(world, now, &mut host.output)?;
            }
            Self::Cells { cells, coordinator, mail } => {
                for (to, message) in mail.drain(..) {
                    match to {
                        Node::Coordinator => coordinator.handle_message(now, &message)?,
                        Node::Cell(id) => cells[id.0 as usize].1.handle_message(now, &message)?,
                    }
                }
                let mut bytes = Vec::new();
                for (host, cell) in cells {
                    tick_cell(host, cell, now, is_playing)?;
                    mail.extend(std::iter::from_fn(|| {
                        Some((cell.poll_transmit(&mut bytes)?, bytes.clone()))
                    }));
                }
                coordinator.tick(now)?;
                mail.extend(std::iter::from_fn(|| {
                    Some((coordinator.poll_transmit(&mut bytes)?, bytes.clone()))
                }));
            }
        }
        Ok(())
    }
}

fn tick_cell(host: &mut Host, cell: &mut Cell, now: Duration, is_playing: bool) -> Fallible {
    while let Some(event) = cell.poll_event() {
        // A player's session arrives with its entity, and its address as the game's extra bytes.
        let extra = host.server.handle_event(cell, &event)?;
        if let (Event::Arrived { key, .. }, [_, ..]) = (event, &extra[..]) {
            host.addresses.insert(key, str::from_utf8(&extra)?.parse()?);
        }
    }
    if cell.advance(now)? == Status::Active {
        host.listen(cell.world_mut())?;
        let owned = cell.owned().map(|(entity, _)| entity).filter(|_| is_playing).collect();
        host.play(cell.world_mut(), owned)?;
    }
    host.server.commit_cell(cell)?;
    cell.begin_tick(now, &mut host.output)?;
    while let Some(offload) = cell.poll_offload() {
        let address = host.addresses.get(&cell.world().key(offload.entity)?);
        let extra = address.map(ToString::to_string).unwrap_or_default();
        host.server.hand_off(cell, offload.entity, extra.as_bytes())?;
    }
    cell.finish_tick(&mut host.output)?;
    Ok(host.server.encode(cell.world_mut(), &host.output)?)
}
