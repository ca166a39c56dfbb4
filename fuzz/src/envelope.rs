//! Damage that a checksum does not catch, so that it reaches the code behind the envelope.

use crate::Input;

/// A mark, a version, the body's length and the body's CRC-32.
const HEADER_BYTES: usize = 14;

/// Edits the body of well-formed bytes, and makes the header's length and checksum match again.
pub fn damage(bytes: &mut Vec<u8>, input: &mut Input) {
    let mut body = bytes.split_off(HEADER_BYTES);
    for _ in 0..=input.below(4) {
        let at = usize::from(u16::from_le_bytes(input.bytes())) % (body.len() + 1);
        let (removed, inserted) = match input.below(8) {
            0 | 1 => (1, vec![input.byte()]),
            2 => (4, input.coordinate(4000.0).to_le_bytes().to_vec()),
            3 => (1, varint(u64::MAX >> input.below(64), input.byte())),
            4 => (input.below(256), Vec::new()),
            5 => (0, body[at..].iter().copied().take(input.below(256)).collect()),
            kind => {
                let len = input.below(256);
                (if kind == 6 { len } else { body.len() }, input.take(len).to_vec())
            }
        };
        body.splice(at..body.len().min(at + removed), inserted);
    }
    bytes[6..10].copy_from_slice(&(body.len() as u32).to_le_bytes());
    bytes[10..].copy_from_slice(&crc32fast::hash(&body).to_le_bytes());
    bytes.extend(body);
}

/// A number just under `limit`, as postcard writes it: where lengths lie and counters wrap.
fn varint(limit: u64, less: u8) -> Vec<u8> {
    let (mut value, mut bytes) = (limit.saturating_sub((less % 4).into()), Vec::new());
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}
