//! The JetStream calls on a space's key-value bucket.
//!
//! They are made here, and not through the client's own key-value layer, which hides some of the
//! server's error codes, reads from replicas that may lag, and only times out on a refusal.

use std::sync::Arc;
use std::time::Duration;

use async_nats::header::{
    NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, NATS_EXPECTED_STREAM, NATS_MESSAGE_ID,
};
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::publish::PublishAck;
use async_nats::jetstream::response::Response;
use async_nats::jetstream::stream::{self, DiscardPolicy, RawMessage};
use async_nats::jetstream::{self, ErrorCode};
use async_nats::{HeaderMap, Request, RequestErrorKind};
use bytes::Bytes;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use crate::broker::{Broker, Interruption};
use crate::error::{Error, Result};
use crate::task::random;
use crate::timings::{self, START_PATIENCE};

/// What JetStream says while it starts, elects a leader or creates a stream for another client.
const TRANSIENT_CODES: [ErrorCode; 8] = [
    ErrorCode::CLUSTER_NOT_AVAILABLE,
    ErrorCode::CLUSTER_NO_PEERS,
    ErrorCode::CLUSTER_NOT_LEADER,
    ErrorCode::INSUFFICIENT_RESOURCES,
    ErrorCode::STREAM_NAME_EXIST,
    ErrorCode::STREAM_NOT_FOUND,
    ErrorCode::STREAM_OFFLINE,
    ErrorCode::STREAM_SUBJECT_OVERLAP,
];

#[derive(Clone, Debug)]
pub(crate) struct Bucket {
    pub(crate) broker: Arc<Broker>,
    name: String,
}

/// Why a request failed.
enum Failure {
    JetStream(jetstream::Error),
    Interrupted(Interruption),
    TimedOut,
    /// Nothing serves JetStream's API.
    NoJetStream,
    /// Nothing takes writes to the bucket.
    NoLeader,
    Other(String),
}

impl Failure {
    fn is(&self, code: ErrorCode) -> bool {
        matches!(self, Self::JetStream(error) if error.error_code() == code)
    }

    fn may_be_missing(&self) -> bool {
        matches!(self, Self::NoLeader) || self.is(ErrorCode::STREAM_NOT_FOUND)
    }
}

impl Bucket {
    pub(crate) fn new(broker: Arc<Broker>, name: String) -> Self {
        Self { broker, name }
    }

    /// A key's revision and bytes, from the stream's leader: a recovery must not take an old
    /// checkpoint for the latest. The revision is 0 if the key was never written.
    ///
    /// It creates the bucket if that is new, or if the server has lost its data.
    pub(crate) async fn get(&self, key: &str) -> Result<(u64, Bytes)> {
        #[derive(Deserialize)]
        struct Found {
            message: RawMessage,
        }
        let query = json!({"last_by_subj": self.subject(key)}).to_string();
        let read = || async {
            self.check_readable().await?;
            self.call::<Found>("MSG.GET", query.clone()).await
        };
        let mut found = read().await;
        if found.as_ref().is_err_and(Failure::may_be_missing) {
            self.create().await?;
            found = read().await;
        }
        let decode = |found: Found| {
            StreamMessage::try_from(found.message).map_err(|it| Failure::Other(it.to_string()))
        };
        match found.and_then(decode) {
            Ok(message) => Ok((message.sequence, message.payload)),
            Err(failure) if failure.is(ErrorCode::NO_MESSAGE_FOUND) => Ok((0, Bytes::new())),
            Err(failure) => Err(self.error("read", key, failure)),
        }
    }

    /// A lone server 2.9 can crash if a stream is read while another client creates it. A stream
    /// takes writes only once it is complete, so this tries one that it must refuse.
    async fn check_readable(&self) -> Result<(), Failure> {
        let client = self.broker.client();
        if client.server_info().cluster.is_some() || client.is_server_compatible(2, 10, 0) {
            return Ok(());
        }
        let mut headers = HeaderMap::new();
        headers.insert(NATS_EXPECTED_STREAM, "none");
        let request = Request::new().headers(headers).payload(Bytes::new());
        match self.request::<IgnoredAny>(self.subject("probe"), request).await {
            Ok(_) | Err(Failure::JetStream(_)) => Ok(()),
            // Any other subscriber to the subject keeps the server from saying that it has none.
            Err(Failure::TimedOut) => Err(Failure::NoLeader),
            Err(failure) => Err(failure),
        }
    }

    /// Writes one part of the value of `key`, and gives its revision.
    pub(crate) async fn put_part(&self, key: &str, part: &str, bytes: Bytes) -> Result<u64> {
        let subject = self.subject(&format!("{key}.{part}"));
        let receipt = self.request::<PublishAck>(subject, Request::new().payload(bytes)).await;
        receipt.map(|receipt| receipt.sequence).map_err(|it| self.error("write", key, it))
    }

    /// Writes a key if it is still at `revision`, and then gives its new one.
    pub(crate) async fn swap(&self, key: &str, revision: u64, bytes: Bytes) -> Result<Option<u64>> {
        let (mut headers, client) = (HeaderMap::new(), self.broker.client());
        headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, revision.to_string());
        // Before 2.9.21 a cluster checks the revision before the replicas agree on an order, so
        // racing swaps can all succeed. It checks for a repeated id afterwards, so give them one.
        if client.server_info().cluster.is_some() && !client.is_server_compatible(2, 9, 21) {
            headers.insert(NATS_MESSAGE_ID, format!("{key}@{revision}"));
        }
        let request = Request::new().headers(headers).payload(bytes);
        match self.request::<PublishAck>(self.subject(key), request).await {
            Ok(receipt) => Ok((!receipt.duplicate).then_some(receipt.sequence)),
            Err(failure) if failure.is(ErrorCode::STREAM_WRONG_LAST_SEQUENCE) => Ok(None),
            // From 2.11: another write to the key is in flight.
            Err(failure) if failure.is(ErrorCode::STREAM_WRONG_LAST_SEQUENCE_CONSTANT) => Ok(None),
            Err(failure) => Err(self.error("write", key, failure)),
        }
    }

    /// Removes the keys that match a pattern: all, or those written before a revision.
    pub(crate) async fn purge(&self, keys: &str, before: Option<u64>) -> Result<()> {
        let query = json!({"filter": self.subject(keys), "seq": before.unwrap_or(0)}).to_string();
        let purged = self.call::<IgnoredAny>("PURGE", query).await;
        purged.map(drop).map_err(|failure| self.error("remove", keys, failure))
    }

    pub(crate) async fn delete(&self) -> Result<()> {
        match self.call::<IgnoredAny>("DELETE", String::new()).await {
            Err(failure) if !failure.is(ErrorCode::STREAM_NOT_FOUND) => {
                Err(self.error("delete the bucket", &self.name, failure))
            }
            _ => Ok(()),
        }
    }

    async fn create(&self) -> Result<()> {
        let config = stream::Config {
            name: format!("KV_{}", self.name),
            subjects: vec![self.subject(">")],
            max_messages_per_subject: 1,
            num_replicas: self.broker.settings.replicas,
            discard: DiscardPolicy::New,
            allow_rollup: true,
            deny_delete: true,
            ..stream::Config::default()
        };
        let created = self.call::<IgnoredAny>("CREATE", json!(config).to_string()).await;
        created.map(drop).map_err(|failure| self.error("create the bucket", &self.name, failure))
    }

    fn subject(&self, key: &str) -> String {
        format!("$KV.{}.{key}", self.name)
    }

    async fn call<T: DeserializeOwned>(&self, verb: &str, query: String) -> Result<T, Failure> {
        let subject = format!("$JS.API.STREAM.{verb}.KV_{}", self.name);
        match self.request(subject, Request::new().payload(query.into())).await {
            Err(Failure::NoLeader) => Err(Failure::NoJetStream),
            outcome => outcome,
        }
    }

    async fn request<T: DeserializeOwned>(
        &self,
        subject: String,
        request: Request,
    ) -> Result<T, Failure> {
        let (client, quoted) = (self.broker.client(), format!("\"{subject}\""));
        let concerns = |words: &str| words.contains(&quoted) || words.contains("to \"_INBOX.");
        let patience = timings::request_timeout(self.broker.lease());
        let reply = timeout(patience, client.send_request(subject, request));
        let reply = (self.broker.unless_interrupted(concerns, reply).await)
            .map_err(Failure::Interrupted)?
            .map_err(|_| Failure::TimedOut)?
            .map_err(|error| match error.kind() {
                RequestErrorKind::NoResponders => Failure::NoLeader,
                _ => Failure::Other(error.to_string()),
            })?;
        match serde_json::from_slice(&reply.payload) {
            Ok(Response::Ok(answer)) => Ok(answer),
            Ok(Response::Err { error }) => Err(Failure::JetStream(error)),
            Err(error) => Err(Failure::Other(format!("its answer is malformed: {error}"))),
        }
    }

    fn error(&self, verb: &str, key: &str, failure: Failure) -> Error {
        self.broker.counters.store_failures.add(1);
        let is_off = failure.is(ErrorCode::JETSTREAM_NOT_ENABLED);
        let (cause, is_transient) = match failure {
            Failure::JetStream(error) if !is_off => {
                (error.to_string(), TRANSIENT_CODES.contains(&error.error_code()))
            }
            Failure::JetStream(_) | Failure::NoJetStream => {
                ("it is off for this server (--jetstream) or account".into(), false)
            }
            Failure::Interrupted(Interruption::Disconnected) => ("the server is gone".into(), true),
            Failure::TimedOut => ("it did not answer in time".into(), true),
            Failure::NoLeader => ("the bucket has no leader".into(), true),
            Failure::Interrupted(Interruption::Refused(cause)) | Failure::Other(cause) => {
                (cause, false)
            }
        };
        Error::Store { action: format!("{verb} {key:?}"), cause, is_transient }
    }
}

/// Tries until an attempt gives something, through lost races and for a while through transient
/// errors. The waits are random, so that racers part.
pub(crate) async fn retry<T, F: Future<Output = Result<Option<T>>>>(
    attempt: impl Fn() -> F,
) -> Result<T> {
    let (mut deadline, mut longest_wait_ms) = (Instant::now() + START_PATIENCE, 2);
    loop {
        match attempt().await {
            Ok(Some(outcome)) => return Ok(outcome),
            // Another process got ahead, so the store works.
            Ok(None) => deadline = Instant::now() + START_PATIENCE,
            Err(error) if error.is_transient() && Instant::now() < deadline => {}
            Err(error) => return Err(error),
        }
        longest_wait_ms = (2 * longest_wait_ms).min(200);
        sleep(Duration::from_millis(random() % longest_wait_ms)).await;
    }
}
