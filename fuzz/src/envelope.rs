//! Damage that a checksum does not catch, so that it reaches the code behind the envelope.

use crate::Input;

/// A mark, a version, the body's length and the body's CRC-32.
const HEADER_BYTES: usize = 14;

/// Edits the body of well-formed bytes, and makes the header's length and checksum match again.
pub fn damage(bytes: &mut Vec<u8>, input: &mut Input) {
    let mut body = bytes.split_off(HEADER_BYTES);
    edit(&mut body, input);
    seal(bytes, &body);
}

/// As [`damage`], but inside the run of bytes that ends the body, whose own length is kept right.
/// That is where a message carries its records.
pub fn damage_cargo(bytes: &mut Vec<u8>, input: &mut Input) {
    let mut body = bytes.split_off(HEADER_BYTES);
    let has_own_length = |&len: &usize| body[..body.len() - len].ends_with(&varint(len as u64));
    if let Some(len) = (1..body.len()).rev().find(has_own_length) {
        let mut cargo = body.split_off(body.len() - len);
        edit(&mut cargo, input);
        body.truncate(body.len() - varint(len as u64).len());
        body.extend(varint(cargo.len() as u64));
        body.extend(cargo);
    }
    seal(bytes, &body);
}

/// Edits bytes that have no envelope.
pub fn edit(body: &mut Vec<u8>, input: &mut Input) {
    for _ in 0..=input.below(4) {
        let at = usize::from(u16::from_le_bytes(input.bytes())) % (body.len() + 1);
        let (removed, inserted) = match input.below(8) {
            0 | 1 => (1, vec![input.byte()]),
            2 => (4, input.coordinate(4000.0).to_le_bytes().to_vec()),
            // Just under a power of two is where lengths lie and counters wrap.
            3 => (1, varint((u64::MAX >> input.below(64)).saturating_sub(input.below(4) as u64))),
            4 => (input.below(256), Vec::new()),
            5 => (0, body[at..].iter().copied().take(input.below(256)).collect()),
            kind => {
                let len = input.below(256);
                (if kind == 6 { len } else { body.len() }, input.take(len).to_vec())
            }
        };
        body.splice(at..body.len().min(at + removed), inserted);
    }
}

fn seal(header: &mut Vec<u8>, body: &[u8]) {
    header[6..10].copy_from_slice(&(body.len() as u32).to_le_bytes());
    header[10..].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
    header.extend(body);
}

/// A number as postcard writes it.
fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}
