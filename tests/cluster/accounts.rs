//! An account's limits, and a user's permissions.

use worldcell::handoff::Status;
use worldcell_nats::{Connection, Error, Settings};

use crate::game::{Game, coordinator_process};
use crate::server::Server;
use crate::space::{Space, assert_owned_once};
use crate::support::{scenario, start, wait_for, wait_until};

pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
    crate::trials![needing ["nats-server"];
        checkpoints_fit_an_accounts_maximum_payload,
        a_checkpoint_over_an_accounts_storage_reaches_the_host_and_the_output,
        the_permissions_in_the_manual_are_enough,
        a_missing_permission_is_named,
        an_account_without_jetstream_or_subscriptions_to_spare_is_named,
    ]
}

/// A server on which a client without a login gets this account and these permissions.
fn server(account: &str, permissions: &str) -> Server {
    Server::with_config(&format!(
        "jetstream {{}}\nno_auth_user: ann\nauthorization {{ timeout: 60 }}\n\
         accounts {{ game {{ {account}, users: [{{ user: ann, password: p, {permissions} }}] }} }}"
    ))
}

fn denying(verb: &str, subject: &str) -> Server {
    server("jetstream: enabled", &format!("permissions {{ {verb} {{ deny: {subject:?} }} }}"))
}

fn checkpoints_fit_an_accounts_maximum_payload() {
    let mut space =
        Space::on(vec![server("jetstream: enabled, limits { max_payload: 4096 }", "")], 2);
    assert!(space.cells[0].metric("checkpoint_bytes") > 4096.0);
    space.cells.remove(0).kill();
    space.coordinator.wait_for_log("recovered");
    space.assert_each_entity_is_owned_once();
    assert!(space.restored() > 100.0);
    assert!(!space.servers[0].process.log().contains("maximum payload"));
}

fn a_checkpoint_over_an_accounts_storage_reaches_the_host_and_the_output() {
    let server = server("jetstream { max_file: 16384 }", "");
    let run =
        start(&format!("cluster {} --cells 1 --ticks 40 --nats {}", scenario(), server.url()));
    run.wait_for_log("warning: cell 0 could not store its checkpoint");
    assert!(run.log().contains("resource limits exceeded"), "{}", run.log());
    drop(run);

    let server = self::server("jetstream { max_file: 16384 }", "");
    let _coordinator = coordinator_process(&server.url());
    let connection = Connection::open(&Settings::new(server.url())).unwrap();
    let mut game = Game::join(&connection);
    game.populate();
    let fault = wait_for("a fault", || {
        game.tick();
        connection.poll_fault().filter(|fault| fault.to_string().contains("limits exceeded"))
    });
    assert!(matches!(fault, Error::Checkpoint { .. }), "{fault}");
    wait_until("a lease", || game.tick() == Status::Active);
    let last = game.node.leave(&mut game.states);
    assert!(matches!(last, Err(Error::Checkpoint { .. })), "{last:?}");
}

fn the_permissions_in_the_manual_are_enough() {
    let manual = std::fs::read_to_string("docs/cluster.md").unwrap();
    let permissions = manual.split("```conf").nth(1).unwrap().split("```").next().unwrap();
    let server = server("jetstream: enabled", permissions);
    let flags = "--cells 2 --ticks 20 --kill-cell-at 5 --space isle --events - --json";
    let run = start(&format!("cluster {} {flags} --nats {}", scenario(), server.url()));
    assert_owned_once(&run.json_lines());
    assert!(!server.process.log().contains("Violation"), "{}", server.process.log());
}

fn a_missing_permission_is_named() {
    for (verb, subject, named) in [
        (
            "publish",
            "$JS.API.*.MSG.>",
            "Publish to \"$JS.API.STREAM.MSG.GET.KV_worldcell-default\"",
        ),
        ("publish", "$JS.API.STREAM.CREATE.*", "Publish to \"$JS.API.STREAM.CREATE."),
        ("publish", "$KV.>", "Publish to \"$KV.worldcell-default."),
        ("subscribe", "_INBOX.>", "Subscription to \"_INBOX."),
        (
            "subscribe",
            "worldcell.*.coordinator",
            "Subscription to \"worldcell.default.coordinator\"",
        ),
    ] {
        let server = denying(verb, subject);
        let error = start(&format!("coordinator --nats {}", server.url())).error();
        assert!(error.contains(named) && !error.contains("--jetstream"), "{error}");
    }
    for (verb, subject, words) in [
        ("subscribe", "worldcell.*.cell.*", "error: the NATS server refused: Permissions"),
        ("publish", "worldcell.*.coordinator", "warning: the NATS server refused: Permissions"),
        ("publish", "$KV.*.checkpoint.>", "warning: cell 0 could not store its checkpoint"),
    ] {
        let server = denying(verb, subject);
        let _coordinator = start(&format!("coordinator {} --nats {}", scenario(), server.url()));
        let cell = start(&format!("cell --nats {}", server.url()));
        wait_until(words, || cell.log().contains(words));
    }
}

fn an_account_without_jetstream_or_subscriptions_to_spare_is_named() {
    for (account, words) in [
        ("jetstream: disabled", "account"),
        ("jetstream: enabled, limits { max_subscriptions: 1 }", "maximum subscriptions"),
    ] {
        let server = server(account, "");
        let error = start(&format!("coordinator --nats {}", server.url())).error();
        assert!(error.contains(words), "{error}");
    }
}
