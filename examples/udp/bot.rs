//! A client. It sends its position as two little-endian `f32`s, followed by its acknowledgement.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use worldcell_replica::Client;

use crate::Fallible;
use crate::game::{Being, schema};

pub(crate) struct Bot {
    pub(crate) client: Client,
    pub(crate) socket: UdpSocket,
    server: SocketAddr,
    body: Being,
    /// Loopback loses nothing, so the bot itself drops this share of datagrams, each way.
    loss: f64,
    dice: Pcg32,
}

impl Bot {
    pub(crate) fn new(server: SocketAddr, seed: u64, loss: f64) -> Fallible<Self> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_nonblocking(true)?;
        let mut dice = Pcg32::seed_from_u64(seed);
        let mut body = Being::anywhere(&mut dice);
        // Near the border between the cells.
        body.position[0] /= 10.0;
        Ok(Self { client: Client::new(&schema()), socket, server, body, loss, dice })
    }

    pub(crate) fn tick(&mut self, is_walking: bool) -> Fallible {
        let mut buffer = [0; 1500];
        while let Ok((len, from)) = self.socket.recv_from(&mut buffer) {
            // A handoff needs only this: answer whichever server spoke last. A real game first
            // authenticates the datagram, with a key that the cells hand over.
            if !self.dice.random_bool(self.loss) && self.client.receive(&buffer[..len])? {
                self.server = from;
            }
        }
        if is_walking {
            self.body.walk(0.5);
        }
        if !self.dice.random_bool(self.loss) {
            let [x, y] = self.body.position.map(f32::to_le_bytes);
            self.socket.send_to(&[&x, &y, self.client.acknowledgement()].concat(), self.server)?;
        }
        Ok(())
    }
}
