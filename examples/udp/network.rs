//! The server's network thread. It turns datagrams into commands for the world's inbox, so it
//! shares no lock with the tick and neither ever waits for the other.

use std::collections::HashMap;
use std::net::{SocketAddr, UdpSocket};
use std::sync::mpsc::{Receiver, Sender, TryRecvError};
use std::time::{Duration, Instant};

use worldcell::{Command, EntityId, Inbox, InboxFull, WitnessId};

use crate::game::HALF_SIDE;
use crate::wire::{self, DATAGRAM_BYTES, Input};

pub(crate) const MAX_PLAYERS: usize = 256;
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
pub(crate) struct Player {
    pub(crate) address: SocketAddr,
    pub(crate) entity: EntityId,
    pub(crate) witness: WitnessId,
}

/// What the game has to decide on, and so does not go through the inbox.
pub(crate) enum News {
    Knocked(SocketAddr, [f32; 2]),
    WentSilent(Player),
}

pub(crate) struct Network {
    pub(crate) socket: UdpSocket,
    pub(crate) inbox: Inbox,
    pub(crate) news: Sender<News>,
    pub(crate) admitted: Receiver<Player>,
}

struct Session {
    /// `None` until the game has admitted the client.
    player: Option<Player>,
    last_heard: Instant,
    next_sequence: u64,
    first_unanswered: u64,
}

impl Network {
    /// Runs until the server is dropped.
    pub(crate) fn run(self) {
        let mut sessions = HashMap::<SocketAddr, Session>::new();
        let mut buffer = [0; DATAGRAM_BYTES];
        loop {
            match self.admitted.try_recv() {
                Ok(player) => drop(sessions.insert(player.address, Session::new(Some(player)))),
                Err(TryRecvError::Empty) => {}
                Err(TryRecvError::Disconnected) => return,
            }
            if let Some((mut datagram, address)) = wire::receive(&self.socket, &mut buffer)
                && let Some(input) = datagram.take::<Input>()
                && input.position.iter().all(|metres| metres.abs() <= HALF_SIDE)
            {
                self.hear(&mut sessions, address, &input);
            }
            sessions.retain(|_, session| match session.player {
                Some(player) if session.last_heard.elapsed() > LONGEST_SILENCE => {
                    self.tell(News::WentSilent(player));
                    false
                }
                _ => true,
            });
        }
    }

    fn hear(&self, sessions: &mut HashMap<SocketAddr, Session>, from: SocketAddr, input: &Input) {
        if let Some(session) = sessions.get_mut(&from) {
            // A full inbox is like a lost datagram: the client's next input says it all again.
            let _ = session.forward(input, &self.inbox);
        } else if sessions.len() < MAX_PLAYERS {
            // A real game authenticates here, and proves the address before it sends anything there.
            sessions.insert(from, Session::new(None));
            self.tell(News::Knocked(from, input.position));
        }
    }

    fn tell(&self, news: News) {
        // It fails only once the server is gone, which `run` is about to notice.
        let _ = self.news.send(news);
    }
}

impl Session {
    fn new(player: Option<Player>) -> Self {
        Self { player, last_heard: Instant::now(), next_sequence: 0, first_unanswered: 0 }
    }

    fn forward(&mut self, input: &Input, inbox: &Inbox) -> Result<(), InboxFull> {
        let is_newest = input.sequence >= self.next_sequence;
        let Some(player) = self.player.filter(|_| is_newest) else { return Ok(()) };
        self.next_sequence = input.sequence.saturating_add(1);
        self.last_heard = Instant::now();

        let [x, y] = input.position;
        inbox.push(Command::set_position(player.entity, x, y))?;
        for (number, arrived) in input.receipts.starting_at(self.first_unanswered) {
            inbox.push(match arrived {
                true => Command::acknowledge(player.witness, number),
                false => Command::report_lost(player.witness, number),
            })?;
            self.first_unanswered = number + 1;
        }
        Ok(())
    }
}
