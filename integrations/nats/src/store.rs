//! Values of any size in a space's bucket, changed only by compare-and-swap.
//!
//! A key holds a head. A small value follows in the same entry. A large one is first written in
//! parts, `KEY.SET.0` and up, under a set number that the present head does not point to, so a writer
//! that dies half way leaves the old value whole.
//!
//! | Bytes | Field of a head |
//! |---|---|
//! | 4 | `WCNS` |
//! | 2 | The version, little-endian like the rest |
//! | 8 | The number of its set of parts |
//! | 4 | The value's length |
//! | 4 | Its CRC-32 |

use bytes::Bytes;
use worldcell::CellId;

use crate::broker::MIN_PAYLOAD_BYTES;
use crate::bucket::{Bucket, retry};
use crate::error::{Error, Result};
use crate::task::random;

const MARK: &[u8] = b"WCNS";
const VERSION: u16 = 1;
/// The server counts a message's headers against its maximum payload.
const HEADROOM_BYTES: usize = 256;
/// Ghosts and heartbeats share the socket, and wait behind at most one part.
const MAX_PART_BYTES: usize = 256 << 10;
const MAX_INLINE_BYTES: usize = 16 << 10;
const MAX_VALUE_BYTES: usize = 1 << 30;

const NEXT_CELL: &str = "next-cell";
pub(crate) const DESCRIPTION: &str = "description";
pub(crate) const LEADER: &str = "coordinator";

pub(crate) fn checkpoint_key(cell: CellId) -> String {
    format!("checkpoint.{cell}")
}

#[derive(Clone, Debug)]
pub(crate) struct Store {
    pub(crate) bucket: Bucket,
}

/// What a key held when it was looked at. A write through it fails if that has changed.
#[derive(Debug)]
pub(crate) struct Entry {
    key: String,
    /// 0 if it was never written.
    pub(crate) revision: u64,
    bytes: Option<Bytes>,
}

/// Where a write puts a large value's parts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PartSet {
    /// The other of two sets that are used in turn. It is for the writer of the present value.
    Alternate,
    /// One of its own, after which older parts are removed. It is for writers that may race, and
    /// for one whose last write failed: that may still land, and must not hit the parts in use.
    Fresh,
}

#[derive(Debug, PartialEq)]
struct Head<'a> {
    part_set: u64,
    length: usize,
    checksum: u32,
    inline: &'a [u8],
}

impl Store {
    pub(crate) async fn look(&self, key: &str) -> Result<Entry> {
        let (revision, bytes) = self.bucket.get(key).await?;
        // An operator's `nats kv del` leaves an empty entry.
        Ok(Entry { key: key.into(), revision, bytes: Some(bytes).filter(|it| !it.is_empty()) })
    }

    pub(crate) async fn read(&self, entry: &Entry) -> Result<Option<Vec<u8>>> {
        let Some(Head { part_set, length, checksum, inline }) = entry.head()? else {
            return Ok(None);
        };
        // It grows only with what is really there, whatever the head claims.
        let mut value = inline.to_vec();
        for number in 0.. {
            if value.len() >= length {
                break;
            }
            let part = self.look(&format!("{}.{part_set}.{number}", entry.key)).await?.bytes;
            value.extend_from_slice(&part.ok_or_else(|| entry.damage())?);
        }
        let is_whole = value.len() == length && crc32fast::hash(&value) == checksum;
        if is_whole { Ok(Some(value)) } else { Err(entry.damage()) }
    }

    pub(crate) async fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.read(&self.look(key).await?).await
    }

    /// Says whether the key was still as `entry` saw it, and so now holds `value`.
    pub(crate) async fn swap(&self, entry: &Entry, value: Bytes, choice: PartSet) -> Result<bool> {
        let key = &entry.key;
        if value.len() > MAX_VALUE_BYTES {
            self.bucket.broker.counters.store_failures.add(1);
            return Err(Error::invalid(format!("the value of {key:?}"), "at most 1 GiB"));
        }
        let part_set = match choice {
            PartSet::Alternate => entry.part_set().map_or(0, |part_set| part_set ^ 1),
            PartSet::Fresh => random(),
        };
        let is_inline = value.len() <= self.part_bytes().min(MAX_INLINE_BYTES);
        let abandon = || {
            if choice == PartSet::Fresh && !is_inline {
                self.purge_later(format!("{key}.{part_set}.>"), None);
            }
        };
        let parts = if is_inline { Bytes::new() } else { value.clone() };
        let first_part = self.write_parts(key, part_set, parts).await.inspect_err(|_| abandon())?;
        let inline = if is_inline { &value[..] } else { &[] };
        let head =
            Head { part_set, length: value.len(), checksum: crc32fast::hash(&value), inline };
        // After an error the head may yet land, so its parts stay until the next fresh set.
        let Some(revision) = self.swap_head(entry, &head).await? else {
            abandon();
            return Ok(false);
        };
        let first_written = first_part.unwrap_or(revision);
        // Nothing is older than revision 1, and some servers take that limit for none.
        if choice == PartSet::Fresh && first_written > 1 {
            self.purge_later(format!("{key}.>"), Some(first_written));
        }
        Ok(true)
    }

    fn part_bytes(&self) -> usize {
        let max_payload = self.bucket.broker.max_payload().max(MIN_PAYLOAD_BYTES);
        (max_payload - HEADROOM_BYTES).min(MAX_PART_BYTES)
    }

    /// Gives the revision of the first part.
    async fn write_parts(&self, key: &str, part_set: u64, mut rest: Bytes) -> Result<Option<u64>> {
        let mut first = None;
        for number in 0.. {
            let part = rest.split_to(rest.len().min(self.part_bytes()));
            if part.is_empty() {
                break;
            }
            let revision = self.bucket.put_part(key, &format!("{part_set}.{number}"), part).await?;
            first.get_or_insert(revision);
        }
        Ok(first)
    }

    async fn swap_head(&self, entry: &Entry, head: &Head<'_>) -> Result<Option<u64>> {
        self.bucket.swap(&entry.key, entry.revision, head.to_bytes().into()).await
    }

    /// Sets a key that has no value, and gives the value that it has afterwards.
    pub(crate) async fn get_or_set(&self, key: &str, value: Bytes) -> Result<Vec<u8>> {
        retry(|| async {
            let entry = self.look(key).await?;
            match self.read(&entry).await? {
                None => {
                    let has_won = self.swap(&entry, value.clone(), PartSet::Fresh).await?;
                    Ok(has_won.then(|| value.to_vec()))
                }
                present => Ok(present),
            }
        })
        .await
    }

    /// Takes an id that the space has never used.
    pub(crate) async fn take_id(&self) -> Result<CellId> {
        // A first map waits for ids from 0 up, so a write whose answer was lost should not waste
        // one. The counter has no parts, which leaves its set number free to sign the write.
        let writer = random();
        let signature = |next: u32| writer ^ u64::from(next) << 32;
        retry(|| async {
            let (entry, id) = self.next_id().await?;
            if entry.part_set() == Some(signature(id)) {
                return Ok(Some(CellId(id.saturating_sub(1))));
            }
            let next = id.saturating_add(1);
            Ok(self.set_next_id(&entry, next, signature(next)).await?.then_some(CellId(id)))
        })
        .await
    }

    /// Makes sure that no id up to `last` is given out again. Says whether that is done.
    pub(crate) async fn reserve_ids(&self, last: CellId) -> Result<bool> {
        let (entry, next) = self.next_id().await?;
        Ok(next > last.0 || self.set_next_id(&entry, last.0.saturating_add(1), 0).await?)
    }

    async fn next_id(&self) -> Result<(Entry, u32)> {
        let entry = self.look(NEXT_CELL).await?;
        let bytes = self.read(&entry).await?.map_or(Ok([0; 4]), TryInto::try_into);
        let next = u32::from_le_bytes(bytes.map_err(|_| entry.damage())?);
        Ok((entry, next))
    }

    async fn set_next_id(&self, entry: &Entry, next: u32, part_set: u64) -> Result<bool> {
        let inline = &next.to_le_bytes();
        let head = Head { part_set, length: 4, checksum: crc32fast::hash(inline), inline };
        Ok(self.swap_head(entry, &head).await?.is_some())
    }

    /// Removes a key and its parts without a trace.
    pub(crate) async fn remove(&self, key: &str) -> Result<()> {
        for keys in [key.to_owned(), format!("{key}.>")] {
            retry(|| async { self.bucket.purge(&keys, None).await.map(Some) }).await?;
        }
        Ok(())
    }

    /// A failure costs only the room that the parts take, so no writer waits for this.
    fn purge_later(&self, keys: String, before: Option<u64>) {
        let bucket = self.bucket.clone();
        tokio::spawn(async move {
            match bucket.purge(&keys, before).await {
                Err(error) if !error.is_transient() => bucket.broker.faults.report(error),
                _ => {}
            }
        });
    }
}

impl Entry {
    fn damage(&self) -> Error {
        Error::Damaged { key: self.key.clone() }
    }

    fn part_set(&self) -> Option<u64> {
        Some(self.head().ok()??.part_set)
    }

    fn head(&self) -> Result<Option<Head<'_>>> {
        let Some(bytes) = &self.bytes else { return Ok(None) };
        let versioned = bytes.strip_prefix(MARK).and_then(<[u8]>::split_first_chunk);
        match versioned.map(|(&version, rest)| (u16::from_le_bytes(version), rest)) {
            Some((VERSION, rest)) => Head::parse(rest).map(Some).ok_or_else(|| self.damage()),
            Some((found @ VERSION.., _)) => {
                Err(Error::NewerVersion { key: self.key.clone(), found })
            }
            _ => Err(self.damage()),
        }
    }
}

impl<'a> Head<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (&part_set, rest) = bytes.split_first_chunk()?;
        let (&length, rest) = rest.split_first_chunk()?;
        let (&checksum, inline) = rest.split_first_chunk()?;
        let length = u32::from_le_bytes(length) as usize;
        let (part_set, checksum) = (u64::from_le_bytes(part_set), u32::from_le_bytes(checksum));
        (length <= MAX_VALUE_BYTES).then_some(Self { part_set, length, checksum, inline })
    }

    fn to_bytes(&self) -> Vec<u8> {
        let words = [self.length as u32, self.checksum].map(u32::to_le_bytes);
        let part_set = self.part_set.to_le_bytes();
        [MARK, &VERSION.to_le_bytes(), &part_set, words.as_flattened(), self.inline].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(bytes: &[u8]) -> Entry {
        Entry { key: "k".into(), revision: 1, bytes: Some(Bytes::copy_from_slice(bytes)) }
    }

    #[test]
    fn a_head_is_read_back_unless_it_is_cut_oversized_or_newer() {
        let head = Head { part_set: 1, length: 5, checksum: 9, inline: &[] };
        let mut bytes = head.to_bytes();
        assert_eq!(bytes, b"WCNS\x01\0\x01\0\0\0\0\0\0\0\x05\0\0\0\x09\0\0\0");
        assert_eq!(entry(&bytes).head().unwrap(), Some(head));
        for end in 0..bytes.len() {
            assert!(matches!(entry(&bytes[..end]).head(), Err(Error::Damaged { .. })));
        }
        bytes[17] = 0xff;
        assert!(matches!(entry(&bytes).head(), Err(Error::Damaged { .. })));
        bytes[4] = 2;
        assert!(matches!(entry(&bytes).head(), Err(Error::NewerVersion { found: 2, .. })));
    }
}
