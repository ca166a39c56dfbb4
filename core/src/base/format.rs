//! The envelope of everything that is stored or sent, and the extensions that let it grow.
//!
//! | Bytes | Field |
//! |---|---|
//! | 4 | The format's mark |
//! | 2 | Its version, little-endian like the next two |
//! | 4 | The body's length, modulo 2³² |
//! | 4 | The body's CRC-32 |
//! | … | The body, in postcard |
//!
//! A record is positional, so its fields never change. From version 2 on, any number of
//! [`Extension`]s may follow it, in a body or in a blob nested in one. A reader skips an extension
//! that it does not know, unless that is marked as required: then it refuses the bytes, and gives
//! the name that they hold. A writer uses the lowest version that can say what it has to.

use serde::{Deserialize, Serialize, Serializer};

use crate::base::error::{Error, FormatFault, Result};

pub(crate) const HEADER_BYTES: usize = 14;

/// One stored or wire format.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Format {
    /// What errors call it.
    pub(crate) name: &'static str,
    pub(crate) mark: [u8; 4],
    /// The newest version that is read.
    pub(crate) version: u16,
}

/// A kind of extension. Within one kind of record, a number is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tag {
    number: u32,
    required_as: Option<&'static str>,
}

impl Tag {
    /// For what a reader can do without.
    pub(crate) const fn optional(number: u32) -> Self {
        Self { number, required_as: None }
    }

    /// For what a reader must not ignore. Its error gives the name.
    pub(crate) const fn required(number: u32, name: &'static str) -> Self {
        Self { number, required_as: Some(name) }
    }

    /// Adds an extension of this kind.
    pub(crate) fn append(self, value: &impl Serialize, bytes: &mut Vec<u8>) {
        let start = bytes.len();
        append(value, bytes);
        let end = bytes.len();
        append(&(self.number, self.required_as, end - start), bytes);
        bytes[start..].rotate_left(end - start);
    }

    /// Adds one only if it has something to say.
    #[inline]
    pub(crate) fn append_if(self, is_needed: bool, value: &impl Serialize, bytes: &mut Vec<u8>) {
        if is_needed {
            self.append(value, bytes);
        }
    }

    /// An extension of this kind, whose value is already encoded.
    pub(crate) fn holding(self, value: &[u8]) -> Extension<'_> {
        Extension { number: self.number, required_as: self.required_as, value }
    }
}

/// A tagged value whose length is known, so that any reader can step over it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Extension<'a> {
    number: u32,
    required_as: Option<&'a str>,
    #[serde(serialize_with = "as_bytes")]
    pub(crate) value: &'a [u8],
}

impl Extension<'_> {
    pub(crate) fn is(&self, tag: Tag) -> bool {
        self.number == tag.number
    }
}

/// The well-formed extensions that follow one record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extensions<'a> {
    format: Format,
    bytes: &'a [u8],
}

impl<'a> Extensions<'a> {
    fn iter(self) -> impl Iterator<Item = Extension<'a>> {
        let mut rest = self.bytes;
        std::iter::from_fn(move || {
            let extension;
            (extension, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(extension)
        })
    }

    /// The value of the extension of this kind, if there is one.
    pub(crate) fn get<T: Deserialize<'a>>(self, tag: Tag) -> Result<Option<T>> {
        let found = self.iter().find(|extension| extension.is(tag));
        found.map(|extension| self.format.read(extension.value)).transpose()
    }
}

impl Format {
    /// Replaces the contents of `bytes` with a record, and allocates only if it is too small.
    pub(crate) fn encode(self, record: &impl Serialize, bytes: &mut Vec<u8>) {
        self.encode_extended(record, |_| {}, bytes);
    }

    /// As `encode`, with whatever `extend` adds through [`Tag::append`].
    pub(crate) fn encode_extended(
        self,
        record: &impl Serialize,
        extend: impl FnOnce(&mut Vec<u8>),
        bytes: &mut Vec<u8>,
    ) {
        bytes.clear();
        bytes.resize(HEADER_BYTES, 0);
        append(record, bytes);
        let record_end = bytes.len();
        extend(bytes);
        let version = if bytes.len() > record_end { 2 } else { 1 };
        self.seal(version, crc32fast::hash(&bytes[HEADER_BYTES..]), bytes);
    }

    /// Fills in the header, for which `bytes` starts with room.
    pub(crate) fn seal(self, version: u16, body_crc: u32, bytes: &mut [u8]) {
        let (header, body) = bytes.split_at_mut(HEADER_BYTES);
        header[..4].copy_from_slice(&self.mark);
        header[4..6].copy_from_slice(&version.to_le_bytes());
        header[6..10].copy_from_slice(&(body.len() as u32).to_le_bytes());
        header[10..].copy_from_slice(&body_crc.to_le_bytes());
    }

    /// Checks the envelope, and gives the version and the body.
    pub(crate) fn open(self, bytes: &[u8]) -> Result<(u16, &[u8])> {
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
        Ok((found, body))
    }

    /// Checks the envelope and reads the record. The caller checks that its values make sense.
    pub(crate) fn decode<'a, T: Deserialize<'a>>(self, bytes: &'a [u8]) -> Result<T> {
        self.decode_extended(bytes, &[]).map(|(record, _)| record)
    }

    /// As `decode`, for a reader that knows some kinds of extension.
    pub(crate) fn decode_extended<'a, T: Deserialize<'a>>(
        self,
        bytes: &'a [u8],
        known: &[Tag],
    ) -> Result<(T, Extensions<'a>)> {
        let (version, body) = self.open(bytes)?;
        let (record, rest) = self.take(body)?;
        if version == 1 && !rest.is_empty() {
            return Err(self.corrupt("bytes follow its last field"));
        }
        Ok((record, self.extensions(rest, known)?))
    }

    /// Reads a nested blob: a record and its extensions, without an envelope.
    pub(crate) fn read_extended<'a, T: Deserialize<'a>>(
        self,
        blob: &'a [u8],
        known: &[Tag],
    ) -> Result<(T, Extensions<'a>)> {
        let (record, rest) = self.take(blob)?;
        Ok((record, self.extensions(rest, known)?))
    }

    /// Reads a nested record, of which no extension is known.
    pub(crate) fn read<'a, T: Deserialize<'a>>(self, blob: &'a [u8]) -> Result<T> {
        self.read_extended(blob, &[]).map(|(record, _)| record)
    }

    /// Reads one record, and gives what follows it.
    #[inline]
    pub(crate) fn take<'a, T: Deserialize<'a>>(self, bytes: &'a [u8]) -> Result<(T, &'a [u8])> {
        postcard::take_from_bytes(bytes).map_err(|error| self.corrupt(error))
    }

    fn extensions<'a>(self, bytes: &'a [u8], known: &[Tag]) -> Result<Extensions<'a>> {
        let mut rest = bytes;
        while !rest.is_empty() {
            let extension: Extension;
            (extension, rest) = self.take(rest)?;
            if !known.iter().any(|&tag| extension.is(tag)) {
                self.skip(extension)?;
            }
        }
        Ok(Extensions { format: self, bytes })
    }

    /// Passes over an extension that the reader does not know, unless it is required.
    pub(crate) fn skip(self, extension: Extension) -> Result<()> {
        let Some(name) = extension.required_as else { return Ok(()) };
        Err(self.fault(FormatFault::UnknownFeature { name: name.chars().take(80).collect() }))
    }

    #[cold]
    pub(crate) fn corrupt(self, cause: impl ToString) -> Error {
        self.fault(FormatFault::Corrupt(cause.to_string()))
    }

    fn fault(self, fault: FormatFault) -> Error {
        Error::Format { format: self.name, fault }
    }
}

/// Adds a bare record, without an envelope.
#[inline]
pub(crate) fn append(record: &impl Serialize, bytes: &mut Vec<u8>) {
    postcard::serialize_with_flavor(record, Appender(bytes))
        .expect("plain records always serialize into a Vec");
}

/// A bare record in a buffer of its own.
pub(crate) fn to_bytes(record: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    append(record, &mut bytes);
    bytes
}

/// Writes a slice at once; serde's default goes byte by byte, to the same encoding.
pub(crate) fn as_bytes<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// Postcard's own flavours take the buffer by value, and its `Extend` one copies byte by byte.
struct Appender<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Appender<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match bytes {
            &[byte] => self.0.push(byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: Format = Format { name: "sample", mark: *b"WCXX", version: 1 };
    const NEW: Format = Format { version: 2, ..OLD };
    const COLOUR: Tag = Tag::optional(1);
    const WINGS: Tag = Tag::required(300, "wings");

    fn encoded(tags: &[Tag]) -> Vec<u8> {
        let mut bytes = vec![9; 3];
        let extend = |bytes: &mut _| tags.iter().for_each(|tag| tag.append(&[5u8; 2], bytes));
        NEW.encode_extended(&(7u32, "seven"), extend, &mut bytes);
        bytes
    }

    #[test]
    fn a_record_without_extensions_is_written_as_version_1() {
        assert_eq!(OLD.decode(&encoded(&[])), Ok((7u32, "seven")));
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        let bytes = encoded(&[COLOUR]);
        for end in 0..bytes.len() {
            let cut = NEW.decode::<(u32, &str)>(&bytes[..end]);
            assert_eq!(cut, Err(NEW.fault(FormatFault::Truncated)));
        }
        for bit in 0..bytes.len() * 8 {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(NEW.decode::<(u32, &str)>(&damaged).is_err(), "bit {bit}");
        }
    }

    #[test]
    fn a_newer_version_is_named() {
        assert_eq!(
            OLD.decode::<(u32, &str)>(&encoded(&[COLOUR])).unwrap_err().to_string(),
            "cannot read the sample: it has version 2, and this release reads up to version 1"
        );
    }

    #[test]
    fn an_unknown_extension_is_skipped_or_refused_by_name() {
        assert_eq!(NEW.decode(&encoded(&[COLOUR])), Ok((7u32, "seven")));
        let bytes = encoded(&[COLOUR, WINGS]);
        assert_eq!(
            NEW.decode::<(u32, &str)>(&bytes).unwrap_err().to_string(),
            "cannot read the sample: it uses \"wings\", which this release does not have"
        );
        let (_, extensions) = NEW.decode_extended::<(u32, &str)>(&bytes, &[WINGS]).unwrap();
        assert_eq!(extensions.get(WINGS), Ok(Some([5u8; 2])));
        assert_eq!(extensions.get::<u8>(Tag::optional(2)), Ok(None));
    }
}
