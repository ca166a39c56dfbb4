//! The subjects and the bucket of a space.

use async_nats::Subject;
use worldcell::handoff::Node;

use crate::error::{Error, Result};

const MAX_NAME_BYTES: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Names {
    space: String,
}

impl Names {
    pub(crate) fn new(space: &str) -> Result<Self> {
        Ok(Self { space: token("space", space)?.into() })
    }

    pub(crate) fn bucket(&self) -> String {
        format!("worldcell-{}", self.space)
    }

    pub(crate) fn node(&self, node: Node) -> Subject {
        match node {
            Node::Coordinator => format!("worldcell.{}.coordinator", self.space).into(),
            Node::Cell(cell) => format!("worldcell.{}.cell.{cell}", self.space).into(),
        }
    }

    pub(crate) fn topic(&self, topic: &str) -> Result<Subject> {
        Ok(format!("worldcell.{}.topic.{}", self.space, token("topic", topic)?).into())
    }
}

/// Lets through only what is one literal token in a subject, and legal in a bucket's name.
fn token<'a>(kind: &str, name: &'a str) -> Result<&'a str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_plain) {
        return Ok(name);
    }
    let shown: String = name.chars().take(MAX_NAME_BYTES).collect();
    Err(Error::invalid(
        format!("the {kind} name {shown:?}"),
        "1 to 64 ASCII letters, digits, hyphens or underscores",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_add_tokens_wildcards_or_commands() {
        let names = Names::new("Isle_2-b").unwrap();
        assert_eq!(names.topic("chat").unwrap().as_str(), "worldcell.Isle_2-b.topic.chat");
        for name in ["", "a.b", "*", ">", "a b", "a\r\nPUB x 0", "$JS", "é", &"a".repeat(65)] {
            assert!(Names::new(name).is_err() && names.topic(name).is_err(), "{name:?}");
        }
    }
}
