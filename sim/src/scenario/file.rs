//! From the bytes of a file, as an editor saved them, to a checked scenario.

use std::io::Read;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::definition::{Scenario, VERSION};
use super::error::ScenarioError;

const MAX_FILE_BYTES: usize = 1 << 20;

/// Read on its own first, so that a newer file is called newer and not full of unknown keys.
#[derive(Deserialize)]
struct Header {
    /// A file without one is version 1, in later releases too.
    version: Option<u32>,
}

impl Scenario {
    /// Reads a scenario file: TOML, in UTF-8 or in UTF-16 with a byte-order mark, of at most 1 MiB.
    ///
    /// # Errors
    /// If it cannot be read, has an unknown key or version, or holds a value that is out of range.
    pub fn read(file: impl Read) -> Result<Self, ScenarioError> {
        let mut bytes = Vec::new();
        file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(unreadable("a scenario file may have at most 1 MiB"));
        }
        let text = decode(&bytes)
            .ok_or_else(|| unreadable("it is neither UTF-8 nor UTF-16 with a byte-order mark"))?;
        if let Some(other) =
            parse::<Header>(&text)?.version.filter(|found| !(1..=VERSION).contains(found))
        {
            return Err(unreadable(format!(
                "it has version {other}, and this release reads versions 1 to {VERSION}"
            )));
        }
        let scenario: Self = parse(&text)?;
        scenario.check()?;
        Ok(scenario)
    }
}

fn unreadable(reason: impl Into<String>) -> ScenarioError {
    ScenarioError::Unreadable(reason.into())
}

/// The text, with `\n` for every kind of line end.
fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
        (pairs, []) => String::from_utf16(&Vec::from_iter(pairs.iter().copied().map(unit))).ok(),
        _ => None,
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest).ok()?.to_owned(),
    };
    // UTF-16 without its mark passes for UTF-8, with a zero in every other byte.
    (!text.contains('\0')).then(|| text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, ScenarioError> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        ScenarioError::Syntax {
            line: 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count(),
            message: error.message().replace("unknown field", "unknown key"),
        }
    })
}
