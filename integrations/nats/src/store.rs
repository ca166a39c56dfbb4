//! Values of any size in a space's JetStream key-value bucket, changed only by compare-and-swap.
//!
//! A key holds a head. A small value follows in the same entry. A large one is first written in
//! parts, `KEY.SHELF.0` and up, to a shelf that the present head does not point to, so a writer
//! that dies half way leaves the old value whole. A key's only writer alternates between two
//! shelves; writers that may race each take a new pair.
//!
//! | Bytes | Field of a head |
//! |---|---|
//! | 4 | `WCNS` |
//! | 2 | The version, little-endian like the rest |
//! | 8 | The shelf |
//! | 4 | The value's length |
//! | 4 | Its CRC-32 |

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use async_nats::jetstream::kv::{self, UpdateErrorKind};
use async_nats::jetstream::stream::{self, DiscardPolicy, LastRawMessageErrorKind};
use async_nats::jetstream::{self, Context};
use bytes::Bytes;
use worldcell::CellId;

use crate::connection::random;
use crate::error::{Error, Result};
use crate::post::Counters;

const MARK: &[u8] = b"WCNS";
const VERSION: u16 = 1;
/// The server counts a message's headers against its maximum payload.
const HEADROOM_BYTES: usize = 256;
/// Ghosts and heartbeats share the socket, and wait behind at most one part.
const MAX_PART_BYTES: usize = 256 << 10;
const MAX_INLINE_BYTES: usize = 16 << 10;
const MAX_VALUE_BYTES: usize = 1 << 30;

pub(crate) const NEXT_CELL: &str = "next-cell";
pub(crate) const DESCRIPTION: &str = "description";
pub(crate) const SEAT: &str = "coordinator";

pub(crate) fn checkpoint_key(cell: CellId) -> String {
    format!("checkpoint.{cell}")
}

#[derive(Clone, Debug)]
pub(crate) struct Store {
    context: Context,
    replicas: usize,
    bucket: kv::Store,
    /// After a failure the server may have come back without its data.
    may_be_gone: Arc<AtomicBool>,
    part_bytes: usize,
    counters: Arc<Counters>,
}

/// What a key held when it was looked at. A write through it fails if that has changed.
#[derive(Debug)]
pub(crate) struct Slot {
    key: String,
    /// 0 if it was never written.
    pub(crate) revision: u64,
    entry: Option<Bytes>,
}

#[derive(Debug, PartialEq)]
struct Head<'a> {
    shelf: u64,
    length: usize,
    checksum: u32,
    inline: &'a [u8],
}

impl Store {
    pub(crate) async fn open(
        client: async_nats::Client,
        bucket: String,
        replicas: usize,
        counters: Arc<Counters>,
    ) -> Result<Self> {
        let part_bytes = (client.max_payload() - HEADROOM_BYTES).min(MAX_PART_BYTES);
        let context = jetstream::new(client);
        let bucket = open_bucket(&context, &bucket, replicas).await?;
        Ok(Self { context, replicas, bucket, may_be_gone: Arc::default(), part_bytes, counters })
    }

    fn failure(&self, verb: &str, key: &str, cause: impl std::fmt::Display) -> Error {
        self.may_be_gone.store(true, Relaxed);
        self.counters.store_failures.add(1);
        Error::store(format!("{verb} {key:?}"), cause)
    }

    /// Asks the stream's leader. The bucket's own `get` may be answered by a replica that lags, and
    /// a recovery must not take an old checkpoint for the latest.
    pub(crate) async fn look(&self, key: &str) -> Result<Slot> {
        if self.may_be_gone.load(Relaxed) {
            open_bucket(&self.context, &self.bucket.name, self.replicas).await?;
            self.may_be_gone.store(false, Relaxed);
        }
        let subject = format!("{}{key}", self.bucket.prefix);
        let (revision, entry) =
            match self.bucket.stream.get_last_raw_message_by_subject(&subject).await {
                Ok(message) => (message.sequence, message.payload),
                Err(it) if it.kind() == LastRawMessageErrorKind::NoMessageFound => {
                    (0, Bytes::new())
                }
                Err(error) => return Err(self.failure("read", key, error)),
            };
        // An operator's `nats kv del` leaves an empty entry.
        Ok(Slot { key: key.into(), revision, entry: Some(entry).filter(|it| !it.is_empty()) })
    }

    pub(crate) async fn read(&self, slot: &Slot) -> Result<Option<Vec<u8>>> {
        let Some(Head { shelf, length, checksum, inline }) = slot.head()? else { return Ok(None) };
        // It grows only with what is really there, whatever the head claims.
        let mut value = inline.to_vec();
        for number in 0.. {
            if value.len() >= length {
                break;
            }
            let part = self.look(&format!("{}.{shelf}.{number}", slot.key)).await?.entry;
            value.extend(part.ok_or_else(|| slot.damage())?);
        }
        let is_whole = value.len() == length && crc32fast::hash(&value) == checksum;
        if is_whole { Ok(Some(value)) } else { Err(slot.damage()) }
    }

    pub(crate) async fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.read(&self.look(key).await?).await
    }

    /// Says whether the key was still as `slot` saw it, and so now holds `value`. It is for the
    /// writer of the present value, or for values that never need parts.
    pub(crate) async fn swap(&self, slot: &Slot, value: Bytes) -> Result<bool> {
        self.write(slot, value, slot.shelf().map_or(0, |shelf| shelf ^ 1)).await
    }

    /// As [`swap`](Self::swap), for writers that may race for the key.
    pub(crate) async fn seize(&self, slot: &Slot, value: Bytes) -> Result<bool> {
        let own = random();
        let has_won = self.write(slot, value, own).await?;
        let unused = if has_won { slot.shelf() } else { Some(own) };
        for shelf in unused.into_iter().flat_map(|shelf| [shelf, shelf ^ 1]) {
            // A failure is counted, and costs only the room that the parts take.
            self.purge(&format!("{}.{shelf}.>", slot.key)).await.ok();
        }
        Ok(has_won)
    }

    async fn write(&self, slot: &Slot, value: Bytes, shelf: u64) -> Result<bool> {
        if value.len() > MAX_VALUE_BYTES {
            self.counters.store_failures.add(1);
            return Err(Error::invalid(format!("the value of {:?}", slot.key), "at most 1 GiB"));
        }
        let is_inline = value.len() <= self.part_bytes.min(MAX_INLINE_BYTES);
        let offsets = (0..if is_inline { 0 } else { value.len() }).step_by(self.part_bytes);
        for (number, offset) in offsets.enumerate() {
            let key = format!("{}.{shelf}.{number}", slot.key);
            let part = value.slice(offset..value.len().min(offset + self.part_bytes));
            self.bucket.put(&key, part).await.map_err(|it| self.failure("write", &key, it))?;
        }
        let inline = if is_inline { &value[..] } else { &[] };
        let head = Head { shelf, length: value.len(), checksum: crc32fast::hash(&value), inline };
        match self.bucket.update(&slot.key, head.to_bytes().into(), slot.revision).await {
            Ok(_) => Ok(true),
            Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => Ok(false),
            Err(error) => Err(self.failure("write", &slot.key, error)),
        }
    }

    /// Sets a key that has no value, and gives the value that it has afterwards.
    pub(crate) async fn get_or_set(&self, key: &str, value: Bytes) -> Result<Vec<u8>> {
        loop {
            let slot = self.look(key).await?;
            if let Some(present) = self.read(&slot).await? {
                return Ok(present);
            }
            self.seize(&slot, value.clone()).await?;
        }
    }

    /// Changes a counter, which starts at 0, and gives what it was.
    pub(crate) async fn count(&self, key: &str, change: impl Fn(u32) -> u32) -> Result<u32> {
        loop {
            let slot = self.look(key).await?;
            let bytes = self.read(&slot).await?.map_or(Ok([0; 4]), TryInto::try_into);
            let old = u32::from_le_bytes(bytes.map_err(|_| slot.damage())?);
            let new = change(old);
            if new == old || self.swap(&slot, new.to_le_bytes().to_vec().into()).await? {
                return Ok(old);
            }
        }
    }

    /// Removes a key and its parts without a trace.
    pub(crate) async fn remove(&self, key: &str) -> Result<()> {
        self.purge(key).await?;
        self.purge(&format!("{key}.>")).await
    }

    async fn purge(&self, keys: &str) -> Result<()> {
        let purge = self.bucket.stream.purge().filter(format!("{}{keys}", self.bucket.prefix));
        purge.await.map(drop).map_err(|error| self.failure("remove", keys, error))
    }

    pub(crate) async fn delete_bucket(&self) -> Result<()> {
        self.may_be_gone.store(true, Relaxed);
        let (name, context) = (&self.bucket.name, &self.context);
        context
            .delete_key_value(name)
            .await
            .map(drop)
            .map_err(|it| self.failure("delete", name, it))
    }
}

async fn open_bucket(context: &Context, name: &str, replicas: usize) -> Result<kv::Store> {
    if let Ok(bucket) = context.get_key_value(name).await {
        return Ok(bucket);
    }
    // The stream that `create_key_value` would make, had it not first asked for account figures
    // that nats-server 2.9 lacks.
    let created = context.create_stream(stream::Config {
        name: format!("KV_{name}"),
        subjects: vec![format!("$KV.{name}.>")],
        max_messages_per_subject: 1,
        num_replicas: replicas,
        discard: DiscardPolicy::New,
        allow_rollup: true,
        deny_delete: true,
        ..stream::Config::default()
    });
    // If that failed, another process may have made it meanwhile.
    let failure = created.await.err();
    context.get_key_value(name).await.map_err(|error| {
        let cause = failure.map_or_else(|| error.to_string(), |failure| failure.to_string());
        let cause = format!("{cause} (does the server run with --jetstream?)");
        Error::store(format!("open the bucket {name:?}"), cause)
    })
}

impl Slot {
    fn damage(&self) -> Error {
        Error::Damaged { key: self.key.clone() }
    }

    fn shelf(&self) -> Option<u64> {
        Some(self.head().ok()??.shelf)
    }

    fn head(&self) -> Result<Option<Head<'_>>> {
        let Some(entry) = &self.entry else { return Ok(None) };
        let versioned = entry.strip_prefix(MARK).and_then(<[u8]>::split_first_chunk);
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
        let (&shelf, rest) = bytes.split_first_chunk()?;
        let (&length, rest) = rest.split_first_chunk()?;
        let (&checksum, inline) = rest.split_first_chunk()?;
        let length = u32::from_le_bytes(length) as usize;
        let (shelf, checksum) = (u64::from_le_bytes(shelf), u32::from_le_bytes(checksum));
        (length <= MAX_VALUE_BYTES).then_some(Self { shelf, length, checksum, inline })
    }

    fn to_bytes(&self) -> Vec<u8> {
        let words = [self.length as u32, self.checksum].map(u32::to_le_bytes);
        let shelf = self.shelf.to_le_bytes();
        [MARK, &VERSION.to_le_bytes(), &shelf, words.as_flattened(), self.inline].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slot(entry: &[u8]) -> Slot {
        Slot { key: "k".into(), revision: 1, entry: Some(Bytes::copy_from_slice(entry)) }
    }

    #[test]
    fn a_head_is_read_back_unless_it_is_cut_oversized_or_newer() {
        let head = Head { shelf: 1, length: 5, checksum: 9, inline: &[] };
        let mut bytes = head.to_bytes();
        assert_eq!(bytes, b"WCNS\x01\0\x01\0\0\0\0\0\0\0\x05\0\0\0\x09\0\0\0");
        assert_eq!(slot(&bytes).head().unwrap(), Some(head));
        for end in 0..bytes.len() {
            assert!(matches!(slot(&bytes[..end]).head(), Err(Error::Damaged { .. })));
        }
        bytes[17] = 0xff;
        assert!(matches!(slot(&bytes).head(), Err(Error::Damaged { .. })));
        bytes[4] = 2;
        assert!(matches!(slot(&bytes).head(), Err(Error::NewerVersion { found: 2, .. })));
    }
}
