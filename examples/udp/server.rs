//! The server's tick: let players in, run the game, ask worldcell what to send, and send it.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use worldcell::{Config, Delivery, Item, Packet, TickOutput, Witness, WitnessId, World};

use crate::Fallible;
use crate::game::Game;
use crate::network::{Network, News, Player};
use crate::wire::{DATAGRAM_BYTES, HISTORY_TICKS, Header, Record, Writer};

pub(crate) const TICK: Duration = Duration::from_millis(33);
pub(crate) const VIEW_RADIUS: f32 = 30.0;
pub(crate) const HYSTERESIS: f32 = 3.0;
/// Comfortably more than a round trip. It only matters when a client's last packets are lost.
pub(crate) const ACK_TIMEOUT_TICKS: u32 = 15;
const HEADER_BYTES: usize = 5;

pub(crate) struct Server {
    pub(crate) world: World,
    pub(crate) game: Game,
    pub(crate) players: HashMap<WitnessId, Player>,
    /// The last tick's results. One buffer serves every tick.
    pub(crate) output: TickOutput,
    pub(crate) totals: Totals,
    pub(crate) address: SocketAddr,
    socket: UdpSocket,
    news: Receiver<News>,
    admitted: Sender<Player>,
    started: Instant,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    pub(crate) datagrams: usize,
    pub(crate) bytes: usize,
    pub(crate) cut_short: usize,
    pub(crate) lost: usize,
}

impl Server {
    /// Listens on a free loopback port.
    pub(crate) fn start() -> Fallible<Self> {
        let mut world =
            World::new(Config::new().leave_bytes(3).ack_timeout_ticks(ACK_TIMEOUT_TICKS))?;
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.set_read_timeout(Some(TICK))?;

        let ((news_in, news), (admitted, admitted_out)) = (mpsc::channel(), mpsc::channel());
        let network = Network {
            socket: socket.try_clone()?,
            inbox: world.inbox(),
            news: news_in,
            admitted: admitted_out,
        };
        thread::spawn(|| network.run());

        Ok(Self {
            game: Game::new(&mut world)?,
            world,
            players: HashMap::new(),
            output: TickOutput::new(),
            totals: Totals::default(),
            address: socket.local_addr()?,
            socket,
            news,
            admitted,
            started: Instant::now(),
        })
    }

    /// Runs one tick, and sleeps for what is left of its time.
    pub(crate) fn tick(&mut self, paused: bool) -> Fallible {
        let began = Instant::now();
        self.welcome_and_dismiss()?;
        if !paused {
            self.game.play(&mut self.world)?;
        }
        // This first takes in what the network thread has queued: moves and acknowledgements.
        self.world.tick(began - self.started, &mut self.output)?;
        self.game.remember(&self.world, self.output.tick_number())?;
        self.send_packets()?;
        thread::sleep(TICK.saturating_sub(began.elapsed()));
        Ok(())
    }

    fn welcome_and_dismiss(&mut self) -> Fallible {
        for news in self.news.try_iter() {
            match news {
                News::Knocked(address, position) => {
                    let entity = self.game.spawn(&mut self.world, position, None)?;
                    let witness = self.world.add_witness(
                        Witness::on(entity)
                            .radius(VIEW_RADIUS)
                            .hysteresis(HYSTERESIS)
                            .budget_bytes((DATAGRAM_BYTES - HEADER_BYTES) as u32)
                            .delivery(Delivery::Acknowledged),
                    )?;
                    let player = Player { address, entity, witness };
                    self.players.insert(witness, player);
                    self.admitted.send(player)?;
                }
                News::WentSilent(player) => {
                    self.players.remove(&player.witness);
                    self.game.despawn(&mut self.world, player.entity)?;
                }
            }
        }
        Ok(())
    }

    fn send_packets(&mut self) -> Fallible {
        let tick = self.output.tick_number();
        for packet in self.output.packets() {
            let mut datagram =
                Writer::starting_with(&Header { packet_number: packet.number(), tick });
            let fitted =
                records(&packet, &self.game, tick).take_while(|r| datagram.push(r)).count();
            // The packet was planned on typical sizes. What did not really fit keeps its place.
            if fitted < packet.item_count() {
                self.world.report_sent(&packet, fitted)?;
                self.totals.cut_short += 1;
            }
            if self
                .socket
                .send_to(datagram.bytes(), self.players[&packet.witness()].address)
                .is_err()
            {
                self.world.report_lost(packet.witness(), packet.number())?;
            }
            self.totals.datagrams += 1;
            self.totals.bytes += datagram.bytes().len();
        }
        self.totals.lost += self.output.stats().lost_packets;
        Ok(())
    }
}

/// A packet's items as records, in the order in which they must be sent.
fn records(packet: &Packet, game: &Game, tick: u64) -> impl Iterator<Item = Record> {
    let whole =
        move |item: Item| Record::Whole { key: item.key(), state: game.state(item.key(), tick) };
    // The baseline is a tick whose state the client is known to hold, whatever was lost since.
    let changed = move |item: Item| match item.baseline() {
        Some(baseline) if tick - baseline < HISTORY_TICKS => Record::Changed {
            key: item.key(),
            ticks_ago: (tick - baseline) as u8,
            change: game.state(item.key(), tick).since(game.state(item.key(), baseline)),
        },
        _ => whole(item),
    };
    let leaves = packet.leaves().map(|item| Record::Forget { key: item.key() });
    leaves.chain(packet.enters().map(whole)).chain(packet.updates().map(changed))
}
