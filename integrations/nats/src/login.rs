//! The ways to log in.

use std::path::{Path, PathBuf};
use std::{fs, future};

use async_nats::{Auth, AuthError, ConnectOptions};
use nkeys::KeyPair;

use crate::error::{Error, Result};

#[derive(Clone, PartialEq)]
pub(crate) enum Login {
    Token(String),
    Password { user: String, password: String },
    Nkey(String),
    File(PathBuf),
}

impl Login {
    pub(crate) fn options(self) -> Result<ConnectOptions> {
        Ok(match self {
            Self::Token(token) => ConnectOptions::with_token(token),
            Self::Password { user, password } => {
                ConnectOptions::with_user_and_password(user, password)
            }
            Self::Nkey(seed) => ConnectOptions::with_nkey(seed),
            // Credentials expire and are replaced, and the client would read them only once.
            Self::File(path) => {
                sign(&path, &[])?;
                ConnectOptions::with_auth_callback(move |nonce| {
                    future::ready(sign(&path, &nonce).map_err(AuthError::new))
                })
            }
        })
    }
}

/// Answers a server's challenge with the credentials in a file.
fn sign(path: &Path, nonce: &[u8]) -> Result<Auth> {
    let invalid = |cause: &str| {
        Error::invalid(format!("{} ({cause})", path.display()), "a readable NATS credentials file")
    };
    let text = fs::read_to_string(path).map_err(|error| invalid(&error.kind().to_string()))?;
    let [jwt, seed] = jwt_and_seed(&text).ok_or_else(|| invalid("no JWT and seed"))?;
    let signature = KeyPair::from_seed(seed).and_then(|key| key.sign(nonce));
    let mut auth = Auth::new();
    auth.signature = Some(signature.map_err(|_| invalid("a bad seed"))?);
    auth.jwt = Some(jwt.into());
    Ok(auth)
}

/// Each stands alone between two lines that start with dashes.
fn jwt_and_seed(text: &str) -> Option<[&str; 2]> {
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().map(str::trim).collect();
    let is_rule = |line: &str| line.starts_with("---");
    let is_word = |line: &str| !line.is_empty() && !line.contains(' ') && !is_rule(line);
    let blocks = lines.windows(3).filter(|it| is_rule(it[0]) && is_word(it[1]) && is_rule(it[2]));
    let mut words = blocks.map(|block| block[1]);
    Some([words.next()?, words.next()?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_found_however_the_file_was_saved() {
        let file = "-----BEGIN NATS USER JWT-----\na.b.c\n------END NATS USER JWT------\n\n\
                    Keep this secret.\n-----BEGIN USER NKEY SEED-----\nSU1\n------END------\n";
        let windows = format!("\u{feff}{}", file.replace('\n', " \r\n"));
        for text in [file, file.trim_end(), &windows, &file.replace("Keep this secret.\n", "")] {
            assert_eq!(jwt_and_seed(text), Some(["a.b.c", "SU1"]));
        }
        assert_eq!(jwt_and_seed(&file.replace("SU1\n", "")), None);
    }
}
