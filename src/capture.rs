//! `--capture`: each datagram, as JSON Lines.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use worldcell_sim::Tick;

use crate::error::Result;
use crate::json::Id;
use crate::observer::Observer;
use crate::output_file::OutputFile;
use crate::session::Session;
use crate::summary::Summary;

pub(crate) struct Capture<'a> {
    pub(crate) file: OutputFile,
    pub(crate) session: &'a Session,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename = "datagram")]
struct DatagramRecord<'a> {
    tick: u64,
    witness: Id<'a>,
    /// What other clients' datagrams call the witness's entity.
    key: u64,
    bytes: u32,
    base64: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    lost: Option<bool>,
}

impl Observer for Capture<'_> {
    fn observe(&mut self, tick: &Tick<'_>) -> Result<()> {
        tick.sent.iter().try_for_each(|sent| {
            self.file.write_json_line(&DatagramRecord {
                tick: tick.number,
                witness: self.session.id(sent.witness_key),
                key: sent.witness_key,
                bytes: sent.bytes,
                base64: BASE64_STANDARD.encode(sent.datagram.unwrap_or_default()),
                lost: self.session.has_loss.then_some(sent.is_lost),
            })
        })
    }

    fn finish(&mut self, _: &Summary) -> Result<()> {
        self.file.flush()
    }
}
