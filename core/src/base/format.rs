//! The envelope of everything that is stored or sent.
//!
//! | Bytes | Field |
//! |---|---|
//! | 4 | The format's mark |
//! | 2 | Its version, little-endian like the next two |
//! | 4 | The body's length, modulo 2³² |
//! | 4 | The body's CRC-32 |
//! | … | The body, in postcard |

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, FormatFault, Result};

const HEADER_BYTES: usize = 14;

/// One stored or wire format.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Format {
    /// What errors call it.
    pub(crate) name: &'static str,
    pub(crate) mark: [u8; 4],
    /// The version that is written, and the newest that is read.
    pub(crate) version: u16,
}

impl Format {
    /// Replaces the contents of `bytes`, and allocates only if it is too small.
    pub(crate) fn encode(self, body: &impl Serialize, bytes: &mut Vec<u8>) {
        bytes.clear();
        bytes.resize(HEADER_BYTES, 0);
        append(body, bytes);
        let (header, body) = bytes.split_at_mut(HEADER_BYTES);
        header[..4].copy_from_slice(&self.mark);
        header[4..6].copy_from_slice(&self.version.to_le_bytes());
        header[6..10].copy_from_slice(&(body.len() as u32).to_le_bytes());
        header[10..].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
    }

    /// Checks the envelope and reads the body. The caller still checks that its values make sense.
    pub(crate) fn decode<'a, T: Deserialize<'a>>(self, bytes: &'a [u8]) -> Result<T> {
        if !self.mark.starts_with(&bytes[..bytes.len().min(4)]) {
            return Err(self.fault(FormatFault::WrongKind));
        }
        let Some((header, body)) = bytes.split_first_chunk::<HEADER_BYTES>() else {
            return Err(self.fault(FormatFault::Truncated));
        };
        let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|i| header[at + i]));
        let (found, supported) = (u16::from_le_bytes([header[4], header[5]]), self.version);
        if found > supported {
            return Err(self.fault(FormatFault::NewerVersion { found, supported }));
        }
        if body.len() < word(6) as usize {
            return Err(self.fault(FormatFault::Truncated));
        }
        if found == 0 || body.len() as u32 != word(6) || crc32fast::hash(body) != word(10) {
            return Err(self.corrupt("its header does not match its contents"));
        }
        match postcard::take_from_bytes(body) {
            Ok((value, [])) => Ok(value),
            Ok(_) => Err(self.corrupt("bytes follow its last field")),
            Err(error) => Err(self.corrupt(error)),
        }
    }

    pub(crate) fn corrupt(self, cause: impl ToString) -> Error {
        self.fault(FormatFault::Corrupt(cause.to_string()))
    }

    fn fault(self, fault: FormatFault) -> Error {
        Error::Format { format: self.name, fault }
    }
}

/// Adds a bare record, without an envelope.
pub(crate) fn append(record: &impl Serialize, bytes: &mut Vec<u8>) {
    *bytes = postcard::to_extend(record, std::mem::take(bytes))
        .expect("plain records always serialize into a Vec");
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: Format = Format { name: "sample", mark: *b"WCXX", version: 1 };

    fn encoded(format: Format) -> Vec<u8> {
        let mut bytes = vec![9; 3];
        format.encode(&(7u32, "seven"), &mut bytes);
        bytes
    }

    #[test]
    fn whole_bytes_round_trip() {
        assert_eq!(SAMPLE.decode(&encoded(SAMPLE)), Ok((7u32, "seven")));
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        let bytes = encoded(SAMPLE);
        for end in 0..bytes.len() {
            let cut = SAMPLE.decode::<(u32, &str)>(&bytes[..end]);
            assert_eq!(cut, Err(SAMPLE.fault(FormatFault::Truncated)));
        }
        for bit in 0..bytes.len() * 8 {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(SAMPLE.decode::<(u32, &str)>(&damaged).is_err(), "bit {bit}");
        }
    }

    #[test]
    fn a_newer_version_is_named() {
        let bytes = encoded(Format { version: 2, ..SAMPLE });
        assert_eq!(
            SAMPLE.decode::<(u32, &str)>(&bytes).unwrap_err().to_string(),
            "cannot read the sample: it has version 2, and this release reads up to version 1"
        );
    }
}
