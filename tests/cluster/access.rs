//! Logins, TLS, bad servers, bad messages and metrics.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use tempfile::TempDir;

use crate::server::Server;
use crate::space::{SCENARIO, Space, assert_owned_once};
use crate::support::{Process, wait_for, wait_until, worldcell};

pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
    [
        crate::trials![needing ["nats-server", "openssl"];
            a_password_and_certificates_reach_every_process_and_no_log,
        ],
        crate::trials![needing [];
            a_server_that_hangs_up_and_a_bad_space_name_are_clear_errors,
        ],
        crate::trials![needing ["nats-server"];
            a_server_without_jetstream_is_named_as_the_cause,
            malformed_and_newer_messages_are_counted_and_dropped,
            each_process_serves_well_formed_metrics_on_loopback,
        ],
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn start(line: &str) -> Process {
    Process::start(&mut worldcell(line))
}

fn a_password_and_certificates_reach_every_process_and_no_log() {
    let folder = TempDir::new().unwrap();
    let [cert, key] = ["cert", "key"].map(|name| folder.path().join(name).display().to_string());
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    let mut openssl = Command::new("openssl");
    openssl.args(request.split_whitespace()).args(["-out", &cert, "-keyout", &key]);
    assert_eq!(Process::start(&mut openssl).exit_code(), Some(0));
    let config = format!(
        "jetstream {{}}\nauthorization {{ user: ann, password: \"hunter@2\", timeout: 60 }}\n\
         tls {{ cert_file: {cert:?}, key_file: {key:?}, ca_file: {cert:?}, verify: true, timeout: 60 }}"
    );
    let server = Server::with_config(&config);

    let tls = format!("--tls-ca {cert} --tls-cert {cert} --tls-key {key}");
    let run = |password: &str, tls: &str| {
        let url = format!("tls://ann:{password}@{}", server.address);
        start(&format!(
            "cluster {SCENARIO} --cells 2 --ticks 3 --events - --json --nats {url} {tls}"
        ))
    };
    assert_owned_once(&run("hunter%402", &tls).json_lines());
    for (refused, cause) in
        [(run("hunter3", &tls), "authorization"), (run("hunter%402", ""), "cert")]
    {
        let error = refused.error();
        assert!(error.contains(&server.address) && error.contains(cause), "{error}");
        assert!(!error.contains("hunter"), "{error}");
    }
}

fn a_server_that_hangs_up_and_a_bad_space_name_are_clear_errors() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    for command in ["cell", "coordinator", "cluster", "census"] {
        let line = format!("{command} --nats nats://t0ken@{address}");
        assert!(start(&format!("{line} --space a.>")).error().contains("space name \"a.>\""));
        let mut process = start(&line);
        wait_for("it to give up", || {
            drop(listener.accept());
            process.ended()
        });
        let error = process.error();
        assert!(
            error.starts_with(&format!("error: cannot connect to NATS at {address}")),
            "{error}"
        );
        assert!(!error.contains("t0ken"), "{error}");
    }
}

fn a_server_without_jetstream_is_named_as_the_cause() {
    let server = Server::with_config("debug: false");
    assert!(start(&format!("cell --nats {}", server.url())).error().contains("--jetstream"));
}

fn malformed_and_newer_messages_are_counted_and_dropped() {
    let space = Space::start(1);
    let mut stream = TcpStream::connect(&space.server.address).unwrap();
    BufReader::new(&stream).read_line(&mut String::new()).unwrap();
    stream.write_all(b"CONNECT {\"verbose\":false}\r\n").unwrap();
    for subject in ["cell.0", "coordinator", "topic.call"] {
        for payload in ["", "noise", "WCHM\x7f\0\0\0\0\0\0\0\0\0"] {
            write!(stream, "PUB worldcell.default.{subject} {}\r\n{payload}\r\n", payload.len())
                .unwrap();
        }
    }
    for process in [&space.cells[0], &space.coordinator] {
        wait_until("six refusals", || process.metric("refused_messages_total") == 6.0);
    }
    space.assert_each_entity_is_owned_once();
}

fn each_process_serves_well_formed_metrics_on_loopback() {
    let space = Space::start(2);
    let for_cells = ["entities", "ghosts", "handoffs_sent_total", "active"];
    for (process, names) in [(&space.cells[0], &for_cells[..]), (&space.coordinator, &["cells"])] {
        assert!(process.log().contains("metrics at http://127.0.0.1:"));
        for name in names.iter().chain(&["tick_seconds_sum", "load", "sent_bytes_total"]) {
            wait_until(name, || process.metric(name) > 0.0);
        }
        let page = process.metrics_page();
        assert!(page.contains("rect=\"interest\",edge=\"max_y\"} 500\n"), "{page}");
        let mut families = Vec::new();
        for line in page.lines().filter(|line| !line.starts_with("# HELP ")) {
            match line.strip_prefix("# TYPE ").and_then(|rest| rest.split(' ').next()) {
                Some(family) if families.contains(&family) => panic!("{family} comes twice"),
                Some(family) => families.push(family),
                None => {
                    assert!(line.starts_with(families.last().unwrap()), "{line}");
                    line.split_once("} ").unwrap().1.parse::<f64>().unwrap();
                }
            }
        }
    }
}
