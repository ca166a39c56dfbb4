//! Answers that a real server gives only in later versions or by bad luck. A relay on loopback
//! stands in for it, and passes everything else on to a real one.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;

use worldcell_nats::{Connection, Error, Settings};

use crate::game::{Game, coordinator_node, coordinator_process};
use crate::server::Server;
use crate::support::wait_until;

pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![needing ["nats-server"];
        a_swap_that_collides_with_a_write_in_flight_is_tried_again,
        a_lost_answer_wastes_no_id,
        a_part_that_arrives_late_damages_no_later_checkpoint,
    ]
}

/// A client's request: its subject, the subject for the answer, and the whole operation.
struct Request {
    subject: String,
    reply: String,
    bytes: Vec<u8>,
}

/// Connects through a relay, which sends the server what `rewrite` gives in place of each request.
fn connect(
    server: &Server,
    rewrite: impl FnMut(Request) -> Vec<u8> + Send + 'static,
) -> Connection {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("nats://{}", listener.local_addr().unwrap());
    let (address, rewrite) = (server.address.clone(), Arc::new(Mutex::new(rewrite)));
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(server) = TcpStream::connect(&address) else { return };
            let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            let rewrite = rewrite.clone();
            thread::spawn(move || {
                pass_on(client, &server, |request| rewrite.lock().unwrap()(request)).ok();
                server.shutdown(Shutdown::Both)
            });
        }
    });
    Connection::open(&Settings::new(url)).unwrap()
}

fn pass_on(
    client: TcpStream,
    mut server: &TcpStream,
    rewrite: impl Fn(Request) -> Vec<u8>,
) -> io::Result<()> {
    let (mut client, mut line) = (BufReader::new(client), String::new());
    while client.read_line(&mut line)? > 0 {
        let mut bytes = line.clone().into_bytes();
        let words: Vec<_> = line.split_whitespace().collect();
        if let ["PUB" | "HPUB", .., length] = words[..] {
            (&mut client).take(length.parse::<u64>().unwrap() + 2).read_to_end(&mut bytes)?;
        }
        if let ["PUB", subject, reply, _] | ["HPUB", subject, reply, _, _] = words[..] {
            bytes = rewrite(Request { subject: subject.into(), reply: reply.into(), bytes });
        }
        server.write_all(&bytes)?;
        line.clear();
    }
    Ok(())
}

fn a_swap_that_collides_with_a_write_in_flight_is_tried_again() {
    const COLLISION: &str = r#"{"error":{"code":400,"err_code":10164,"description":"wrong last sequence"},"stream":"KV","seq":0}"#;
    let (server, swaps) = (Server::start(), Arc::new(AtomicUsize::new(0)));
    let counted = swaps.clone();
    let connection = connect(&server, move |request| {
        let is_write = request.subject.starts_with("$KV.") && !request.subject.ends_with(".probe");
        match is_write && counted.fetch_add(1, Relaxed) % 3 != 2 {
            true => format!("PUB {} {}\r\n{COLLISION}\r\n", request.reply, COLLISION.len()).into(),
            false => request.bytes,
        }
    });
    assert_eq!(connection.describe(b"isle").unwrap(), b"isle");
    assert_eq!([(); 3].map(|()| Game::join(&connection).node.cell().id().0), [0, 1, 2]);
    let mut node = coordinator_node(&connection).unwrap();
    wait_until("it to lead", || node.tick().map(|()| node.coordinator().is_some()).unwrap());
    assert!(swaps.load(Relaxed) >= 15);
    while let Some(fault) = connection.poll_fault() {
        assert!(!fault.to_string().contains("10164"), "{fault}");
    }
}

fn a_lost_answer_wastes_no_id() {
    let (server, mut is_first) = (Server::start(), true);
    let connection = connect(&server, move |mut request| {
        if request.subject.ends_with("next-cell") && std::mem::take(&mut is_first) {
            let reply = request.bytes.windows(6).position(|it| it == b"_INBOX").unwrap();
            request.bytes[reply..][..6].copy_from_slice(b"nobody");
        }
        request.bytes
    });
    assert_eq!([(); 2].map(|()| Game::join(&connection).node.cell().id().0), [0, 1]);
    assert!(connection.traffic().store_failures >= 1);
}

/// As a frozen server does when it wakes, and reads what it was sent before.
fn a_part_that_arrives_late_damages_no_later_checkpoint() {
    let (server, heads) = (Server::start(), Arc::new(AtomicUsize::new(0)));
    let coordinator = coordinator_process(&server.url());
    let (stored, mut held) = (heads.clone(), None);
    let connection = connect(&server, move |request| {
        let is_head = request.subject.ends_with(".checkpoint.0");
        match (&held, stored.load(Relaxed)) {
            _ if !request.subject.starts_with("$KV.worldcell-default.checkpoint") => request.bytes,
            (None, _) => {
                held = Some(request.bytes);
                Vec::new()
            }
            (Some(part), 0) if is_head => {
                stored.fetch_add(1, Relaxed);
                [&request.bytes[..], part].concat()
            }
            (Some(_), 0) => request.bytes,
            // No later checkpoint hides the damage.
            (Some(_), _) => Vec::new(),
        }
    });
    let mut first = Game::join(&connection);
    first.populate();
    wait_until("the second checkpoint", || {
        first.tick();
        heads.load(Relaxed) > 0
    });
    assert!(matches!(connection.poll_fault(), Some(Error::Checkpoint { .. })));
    drop(first.node);

    let mut second = Game::join(&Connection::open(&Settings::new(server.url())).unwrap());
    wait_until("a recovery", || {
        second.tick();
        assert!(!coordinator.log().contains("of no use"), "{}", coordinator.log());
        second.states.0.len() == 20
    });
    assert!(second.states.0 == first.states.0);
}
