//! Where the broker is, and how to be let in.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use async_nats::{ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;

use crate::error::{Error, Result};
use crate::login::Login;
use crate::timings::{MAX_TAKEOVER, MIN_TAKEOVER};

/// The settings of a [`Connection`](crate::Connection). Its `Debug` form shows no secret.
#[derive(Clone)]
#[must_use]
pub struct Settings {
    url: String,
    pub(crate) space: String,
    login: Option<Login>,
    root_certificates: Option<PathBuf>,
    client_certificate: Option<(PathBuf, PathBuf)>,
    pub(crate) replicas: usize,
    pub(crate) queue_bytes: usize,
    pub(crate) takeover_after: Option<Duration>,
}

impl Settings {
    /// The space that is used unless another is named.
    pub const DEFAULT_SPACE: &str = "default";

    /// Connects to `nats://host:port` or `tls://host:port`, or to any of several with commas
    /// between them. `user:password@` or `token@` may come before the host, percent-encoded.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            space: Self::DEFAULT_SPACE.into(),
            login: None,
            root_certificates: None,
            client_certificate: None,
            replicas: 1,
            queue_bytes: 32 << 20,
            takeover_after: None,
        }
    }

    /// The space's name: 1 to 64 ASCII letters, digits, hyphens or underscores.
    pub fn space(self, name: impl Into<String>) -> Self {
        Self { space: name.into(), ..self }
    }

    /// Logs in with a token. Like the other logins, it replaces one in the URL.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { login: Some(Login::Token(token.into())), ..self }
    }

    /// Logs in with a user name and a password.
    pub fn user_and_password(self, user: impl Into<String>, password: impl Into<String>) -> Self {
        let login = Login::Password { user: user.into(), password: password.into() };
        Self { login: Some(login), ..self }
    }

    /// Logs in with an NKey seed.
    pub fn nkey(self, seed: impl Into<String>) -> Self {
        Self { login: Some(Login::Nkey(seed.into())), ..self }
    }

    /// Logs in with a `.creds` file, which is read again at each reconnection.
    pub fn credentials_file(self, path: impl Into<PathBuf>) -> Self {
        Self { login: Some(Login::File(path.into())), ..self }
    }

    /// Requires TLS, and trusts the authorities in this PEM file.
    pub fn root_certificates(self, path: impl Into<PathBuf>) -> Self {
        Self { root_certificates: Some(path.into()), ..self }
    }

    /// Requires TLS, and presents the certificate and key in these PEM files.
    pub fn client_certificate(
        self,
        certificate: impl Into<PathBuf>,
        key: impl Into<PathBuf>,
    ) -> Self {
        Self { client_certificate: Some((certificate.into(), key.into())), ..self }
    }

    /// On how many servers a new space's bucket is kept, from 1 to 5. The default is 1. It takes
    /// 3 for a space to go on while one server is lost.
    pub fn replicas(self, replicas: usize) -> Self {
        Self { replicas, ..self }
    }

    /// How much may wait in each queue to or from the network, 128 KiB or more. What does not fit
    /// is dropped and counted, and the protocol sends it again. The default is 32 MiB.
    pub fn queue_bytes(self, queue_bytes: usize) -> Self {
        Self { queue_bytes, ..self }
    }

    /// How long a coordinator's lease lasts, from 10 ms to an hour: a standby takes over once it
    /// has gone unrenewed for this long. At half of the cells' lease or less, no cell pauses
    /// meanwhile. The default is half of that lease.
    pub fn takeover_after(self, takeover_after: Duration) -> Self {
        Self { takeover_after: Some(takeover_after), ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if !(1..=5).contains(&self.replicas) {
            return Err(Error::invalid("the number of replicas", "from 1 to 5"));
        }
        if self.queue_bytes < 128 << 10 {
            return Err(Error::invalid("a queue's size", "at least 128 KiB"));
        }
        if self.takeover_after.is_some_and(|time| !(MIN_TAKEOVER..=MAX_TAKEOVER).contains(&time)) {
            return Err(Error::invalid("the takeover time", "from 10 ms to an hour"));
        }
        Ok(())
    }

    /// The servers, stripped of their logins so that nothing downstream can print one.
    pub(crate) fn servers(&self) -> Result<Vec<ServerAddr>> {
        self.url.split(',').map(|url| Ok(split_login(url)?.0)).collect()
    }

    /// The client's options that say who it is and whom it trusts.
    pub(crate) fn options(&self) -> Result<ConnectOptions> {
        let in_url = || self.url.split(',').find_map(|url| split_login(url).ok()?.1);
        let login = self.login.clone().or_else(in_url);
        let mut options = login.map_or_else(|| Ok(ConnectOptions::new()), Login::options)?;
        if let Some(path) = self.root_certificates.clone() {
            options = options.add_root_certificates(path).require_tls(true);
        }
        if let Some((certificate, key)) = self.client_certificate.clone() {
            options = options.add_client_certificate(certificate, key).require_tls(true);
        }
        // Servers advertise each other by IP address. The client checks such a one against the host
        // name that it was given, and with no name would skip it. Here the user trusts the same
        // authorities to vouch for addresses already.
        let servers = self.servers()?;
        let has_files = self.root_certificates.is_some() || self.client_certificate.is_some();
        let uses_tls = has_files || servers.iter().any(ServerAddr::tls_required);
        if uses_tls && servers.iter().all(|server| server.host().parse::<IpAddr>().is_ok()) {
            options = options.verify_discovered_servers_by_ip();
        }
        Ok(options)
    }
}

/// Errors never quote the URL: in one that does not parse, any part may be the secret.
fn split_login(url: &str) -> Result<(ServerAddr, Option<Login>)> {
    let invalid = || {
        let form = "like nats://host:4222 or tls://user:password@host:4222, with any punctuation \
                    in the login percent-encoded";
        Error::invalid("the NATS URL", form)
    };
    let mut url = url.trim().parse::<ServerAddr>().map_err(|_| invalid())?.into_inner();
    let is_bare = matches!(url.path(), "" | "/") && url.query().or(url.fragment()).is_none();
    if !is_bare || !matches!(url.scheme(), "nats" | "tls") {
        return Err(invalid());
    }
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let login = match (url.username(), url.password()) {
        ("", None) => None,
        (token, None) => Some(Login::Token(decode(token))),
        (user, Some(secret)) => {
            Some(Login::Password { user: decode(user), password: decode(secret) })
        }
    };
    url.set_password(None).and(url.set_username("")).map_err(|()| invalid())?;
    Ok((ServerAddr::from_url(url).map_err(|_| invalid())?, login))
}

pub(crate) fn list(servers: &[ServerAddr]) -> String {
    let names = servers.iter().map(|server| format!("{}:{}", server.host(), server.port()));
    names.collect::<Vec<_>>().join(", ")
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("servers", &self.servers().ok().as_deref().map(list))
            .field("space", &self.space)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_taken_out_of_its_url() {
        let (server, login) = split_login("tls://ann:p%40ss@[::1]:7").unwrap();
        assert_eq!(server.as_url_str(), "tls://[::1]:7");
        assert!(login == Some(Login::Password { user: "ann".into(), password: "p@ss".into() }));
        assert!(split_login("t0ken@localhost").unwrap().1 == Some(Login::Token("t0ken".into())));
    }

    #[test]
    fn neither_errors_nor_debug_show_a_secret() {
        for url in [
            "nats://ann:hunter2@localhost",
            "nats://hunter2@localhost:1,localhost:2",
            "nats://ann:hunter2",
            "nats://hunter2/x@localhost",
            "nats://hunter2#x@localhost",
            "hunter2://localhost",
            "",
        ] {
            let settings = Settings::new(url).token("hunter2");
            let shown = format!("{settings:?} {:?}", settings.servers());
            assert!(!shown.contains("hunter2"), "{shown}");
        }
    }
}
