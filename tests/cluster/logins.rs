//! Passwords, NKeys, `.creds` files and TLS.

use std::fs;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nkeys::KeyPair;
use serde_json::{Value, json};
use tempfile::TempDir;
use worldcell_nats::{Connection, Settings};

use crate::server::Server;
use crate::space::assert_owned_once;
use crate::support::{Process, scenario, start, wait_for, wait_until};

pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
    [
        crate::trials![needing ["nats-server", "openssl"];
            a_password_and_certificates_reach_every_process_and_no_log,
            under_tls_with_an_ip_address_a_discovered_server_is_used,
        ],
        crate::trials![needing ["nats-server"];
            an_nkey_reaches_every_process_and_no_log,
            replaced_credentials_are_used_at_the_next_reconnection,
        ],
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The paths of a self-signed certificate for 127.0.0.1, and of its key.
fn certificate() -> (TempDir, [String; 2]) {
    let folder = TempDir::new().unwrap();
    let [cert, key] = ["cert", "key"].map(|name| folder.path().join(name).display().to_string());
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    let mut openssl = Command::new("openssl");
    openssl.args(request.split_whitespace()).args(["-out", &cert, "-keyout", &key]);
    assert_eq!(Process::start(&mut openssl).exit_code(), Some(0));
    (folder, [cert, key])
}

fn a_password_and_certificates_reach_every_process_and_no_log() {
    let (_folder, [cert, key]) = certificate();
    let config = format!(
        "jetstream {{}}\nauthorization {{ user: ann, password: \"hunter@2\", timeout: 60 }}\n\
         tls {{ cert_file: {cert:?}, key_file: {key:?}, ca_file: {cert:?}, verify: true, timeout: 60 }}"
    );
    let server = Server::with_config(&config);

    let tls = format!("--tls-ca {cert} --tls-cert {cert} --tls-key {key}");
    let run = |password: &str, tls: &str| {
        let url = format!("tls://ann:{password}@{}", server.address);
        start(&format!(
            "cluster {} --cells 2 --ticks 3 --events - --json --nats {url} {tls}",
            scenario()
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

fn under_tls_with_an_ip_address_a_discovered_server_is_used() {
    let (_folder, [cert, key]) = certificate();
    let config = format!("tls {{ cert_file: {cert:?}, key_file: {key:?}, timeout: 60 }}");
    let mut first = Server::node(0, None, &config);
    let _second = Server::node(1, Some(&first), &config);
    let settings = Settings::new(format!("tls://{}", first.address)).root_certificates(&cert);
    let connection = wait_for("JetStream", || Connection::open(&settings).ok());
    // Before 2.12, a client under TLS hears of the other servers only when they change.
    let third = Server::node(2, Some(&first), &config);
    let settings = Settings::new(format!("tls://{}", third.address)).root_certificates(&cert);
    wait_for("the third node", || Connection::open(&settings).ok());
    connection.description().unwrap();

    let before = connection.traffic().disconnections;
    first.process.kill();
    wait_until("another server", || {
        connection.traffic().disconnections > before && connection.is_connected()
    });
}

fn an_nkey_reaches_every_process_and_no_log() {
    let (folder, user) = (TempDir::new().unwrap(), KeyPair::new_user());
    let users = format!("users: [{{ nkey: {} }}], timeout: 60", user.public_key());
    let server = Server::with_config(&format!("jetstream {{}}\nauthorization {{ {users} }}"));
    let run = |seed: &str| {
        let path = folder.path().join("seed");
        fs::write(&path, format!("{seed}\r\n")).unwrap();
        let access = format!("--nats {} --nkey {}", server.url(), path.display());
        start(&format!("cluster {} --cells 2 --ticks 3 --events - --json {access}", scenario()))
    };
    assert_owned_once(&run(&user.seed().unwrap()).json_lines());
    let stranger = KeyPair::new_user().seed().unwrap();
    let error = run(&stranger).error();
    assert!(error.contains("authorization") && !error.contains(&stranger), "{error}");
}

fn jwt(issuer: &KeyPair, subject: &KeyPair, kind: &str, mut claims: Value) -> String {
    (claims["type"], claims["version"]) = (kind.into(), 2.into());
    let (issuer_key, subject) = (issuer.public_key(), subject.public_key());
    let body = json!({"iat": 1000, "iss": issuer_key, "sub": subject, "nats": claims});
    let parts = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), body];
    let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

fn replaced_credentials_are_used_at_the_next_reconnection() {
    let operator = KeyPair::new_operator();
    let [system, account] = [(); 2].map(|()| KeyPair::new_account());
    let [old, new] = [(); 2].map(|()| KeyPair::new_user());
    let config = |revocations: Value| {
        let limits = json!({"subs": -1, "data": -1, "payload": -1, "conn": -1, "disk_storage": -1});
        let claims = json!({"limits": limits, "revocations": revocations});
        format!(
            "jetstream {{}}\noperator: {:?}\nsystem_account: {system_key}\nresolver: MEMORY\n\
             resolver_preload {{ {system_key}: {:?}, {}: {:?} }}\nauthorization {{ timeout: 60 }}",
            jwt(&operator, &operator, "operator", json!({})),
            jwt(&operator, &system, "account", json!({})),
            account.public_key(),
            jwt(&operator, &account, "account", claims),
            system_key = system.public_key(),
        )
    };
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("user.creds");
    let issue = |user: &KeyPair| {
        let jwt = jwt(&account, user, "user", json!({"subs": -1, "data": -1, "payload": -1}));
        let block =
            |name, word| format!("-----BEGIN {name}-----\n{word}\n------END {name}------\n\n");
        let text = block("NATS USER JWT", jwt) + &block("USER NKEY SEED", user.seed().unwrap());
        fs::write(&path, text).unwrap();
    };
    let mut server = Server::with_config(&config(json!({})));
    let line = format!("coordinator --nats {} --creds {}", server.url(), path.display());
    assert!(start(&line).error().contains("a readable NATS credentials file"));

    issue(&old);
    let coordinator = start(&line);
    coordinator.wait_for_log("leading");
    server.process.kill();
    server.set_config(&config(json!({old.public_key(): 2000})));
    server.restart();
    coordinator.wait_for_log("authorization violation");
    let before = coordinator.log().len();
    issue(&new);
    wait_until("the new login", || coordinator.log()[before..].contains("reconnected"));
    assert!(!coordinator.log().contains(&old.seed().unwrap()));
}
