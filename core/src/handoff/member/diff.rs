//! The difference between two ghost payloads.
//!
//! It is the new length, then runs. Each run is a count of bytes to keep, and the bytes that
//! replace the next ones. Whatever follows the last run is kept.

use crate::base::check;
use crate::base::error::Result;
use crate::base::format::append;
use crate::base::limits::MAX_PAYLOAD_BYTES;
use crate::handoff::wire::MESSAGE;

/// A run costs two bytes, so a gap this short is cheaper to send than to skip.
const MAX_GAP_BYTES: usize = 2;

/// Replaces `diff` with what turns `old` into `new`.
pub(super) fn write(old: &[u8], new: &[u8], diff: &mut Vec<u8>) {
    diff.clear();
    append(&new.len(), diff);
    let differs = |&at: &usize| old.get(at) != Some(&new[at]);
    let mut done = 0;
    while let Some(start) = (done..new.len()).find(differs) {
        let mut end = start + 1;
        while let Some(at) = (end..new.len()).take(MAX_GAP_BYTES + 1).find(differs) {
            end = at + 1;
        }
        append(&(start - done, end - start), diff);
        diff.extend_from_slice(&new[start..end]);
        done = end;
    }
}

/// Replaces `new` with what a diff makes of `old`.
pub(super) fn apply(old: &[u8], diff: &[u8], new: &mut Vec<u8>) -> Result<()> {
    let (length, mut runs) = MESSAGE.take(diff)?;
    old.clone_into(new);
    new.resize(check::count("bytes in a payload", length, MAX_PAYLOAD_BYTES)?, 0);
    let mut rest = &mut new[..];
    while !runs.is_empty() {
        let (kept, bytes): (usize, &[u8]);
        ((kept, bytes), runs) = MESSAGE.take(runs)?;
        let parts = rest.get_mut(kept..).and_then(|rest| rest.split_at_mut_checked(bytes.len()));
        let (run, after) = parts.ok_or_else(|| MESSAGE.corrupt("a patch overruns its payload"))?;
        run.copy_from_slice(bytes);
        rest = after;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_diff_gives_the_new_bytes(old in vec(0..2u8, 0..40), new in vec(0..2u8, 0..40)) {
            let (mut diff, mut patched) = (vec![7], vec![7]);
            write(&old, &new, &mut diff);
            apply(&old, &diff, &mut patched).unwrap();
            prop_assert_eq!(&patched, &new);
            prop_assert!(diff.len() <= new.len() + 3);
        }

        #[test]
        fn any_diff_gives_bytes_or_an_error(diff in vec(0..12u8, 0..12)) {
            let mut patched = Vec::new();
            if apply(&[1; 5], &diff, &mut patched).is_ok() {
                prop_assert_eq!(patched.len(), usize::from(diff[0]));
            }
        }
    }
}
