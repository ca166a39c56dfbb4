//! One game server: its socket, its players, and the game on the entities that it owns.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use worldcell::{EntityId, TickOutput, Witness, World};
use worldcell_replica::Server;

use crate::Fallible;
use crate::game::{Being, is_inside, schema};

const MAX_PLAYERS: usize = 256;
const VIEW_RADIUS: f32 = 30.0;
const HYSTERESIS: f32 = 3.0;
/// Far less than a real game's 1,200, so that a small world is enough to fill it.
const DATAGRAM_BYTES: u32 = 100;

pub(crate) struct Host {
    pub(crate) server: Server,
    pub(crate) output: TickOutput,
    pub(crate) socket: UdpSocket,
    /// By the key of its entity, each player who is here or has been.
    pub(crate) addresses: HashMap<u64, SocketAddr>,
    dice: Pcg32,
}

impl Host {
    /// Listens on a free loopback port.
    pub(crate) fn new(world: &mut World, seed: u64) -> Fallible<Self> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        let (server, dice) = (Server::new(&schema(), world)?, Pcg32::seed_from_u64(seed));
        Ok(Self { server, output: TickOutput::new(), socket, addresses: HashMap::new(), dice })
    }

    /// Keys are random, so that no two cells choose the same.
    pub(crate) fn spawn(&mut self, world: &mut World, at: Option<[f32; 2]>) -> Fallible<EntityId> {
        let being = Being::anywhere(&mut self.dice);
        let being = Being { position: at.unwrap_or(being.position), ..being };
        Ok(self.server.spawn(world, self.dice.random::<u64>() >> 24, &being)?)
    }

    /// Takes in the players' moves and acknowledgements.
    pub(crate) fn listen(&mut self, world: &mut World) -> Fallible {
        let mut buffer = [0; 64];
        while let Ok((len, from)) = self.socket.recv_from(&mut buffer) {
            let ([x, y, ..], _) = buffer[..len].as_chunks() else { continue };
            let (at, answer) = ([*x, *y].map(f32::from_le_bytes), &buffer[8..len]);
            match self.addresses.iter().find(|&(_, &address)| address == from) {
                _ if !is_inside(at) => {}
                Some((&key, _)) => {
                    // Once the player has been handed over, only a ghost is here, without a witness.
                    let Some(entity) = world.entity_by_key(key) else { continue };
                    let Some(witness) = world.witness_of(entity)? else { continue };
                    match self.server.receive(world, witness, answer) {
                        Ok(()) => world.set_position(entity, at[0], at[1])?,
                        Err(error) => eprintln!("dropped a datagram from {from}: {error}"),
                    }
                }
                // A real game authenticates here, and despawns players who have gone silent.
                None if self.addresses.len() < MAX_PLAYERS => {
                    let entity = self.spawn(world, Some(at))?;
                    let witness = Witness::on(entity).radius(VIEW_RADIUS).hysteresis(HYSTERESIS);
                    self.server.connect(world, witness.budget_bytes(DATAGRAM_BYTES))?;
                    self.addresses.insert(world.key(entity)?, from);
                }
                None => {}
            }
        }
        Ok(())
    }

    pub(crate) fn play(&mut self, world: &mut World, owned: Vec<EntityId>) -> Fallible {
        for entity in owned {
            if world.witness_of(entity)?.is_none() {
                let mut creature: Being = self.server.get(world, entity)?;
                creature.live(&mut self.dice);
                self.server.set(world, entity, &creature)?;
                if creature.health == 0 {
                    world.despawn(entity)?;
                    self.spawn(world, None)?;
                }
            }
        }
        Ok(())
    }

    /// Sends the tick's datagrams, and gives their sizes.
    pub(crate) fn send(&self) -> std::io::Result<Vec<usize>> {
        let sent = self.server.datagrams().map(|datagram| {
            self.socket.send_to(datagram.bytes(), self.addresses[&datagram.witness_key()])
        });
        sent.collect()
    }
}
