//! A line to its fields, which messages call cells, as spreadsheets do.
//!
//! The `csv` crate cannot split on runs of spaces, see a quote behind padding, or give up on a
//! quote that never closes and resume on the next line, and traces need all three.

use std::ops::Range;

/// What stands between cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    Char(u8),
    /// Any run of spaces and tabs.
    Spaces,
}

impl Separator {
    /// In order of preference, should two read a file equally well.
    pub(super) const ALL: [Self; 5] =
        [Self::Char(b'\t'), Self::Char(b';'), Self::Char(b','), Self::Char(b'|'), Self::Spaces];

    fn matches(self, byte: u8) -> bool {
        match self {
            Self::Char(separator) => byte == separator,
            Self::Spaces => byte == b' ' || byte == b'\t',
        }
    }

    fn find(self, text: &str) -> usize {
        text.bytes().position(|byte| self.matches(byte)).unwrap_or(text.len())
    }

    fn skip_padding(self, text: &str) -> &str {
        text.trim_start_matches(|c| is_padding(c) && (c != '\t' || self != Self::Char(b'\t')))
    }
}

/// Why a line does not split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum QuoteFault {
    /// The cell may go on in the next line.
    Unclosed,
    TextAfterQuote,
}

/// How many cells a row has. Empty cells at its end may be values or mere trailing separators.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Width {
    pub(super) filled: usize,
    pub(super) total: usize,
}

impl Width {
    pub(super) fn agrees_with(self, other: Self) -> bool {
        self.filled <= other.total && other.filled <= self.total
    }
}

/// The cells of one row, unquoted and trimmed, in buffers that are reused.
#[derive(Clone, Debug, Default)]
pub(super) struct Fields {
    text: String,
    spans: Vec<Range<usize>>,
}

impl Fields {
    pub(super) fn of(line: &str, separator: Separator) -> Option<Self> {
        let mut cells = Self::default();
        cells.split(line, separator).ok().map(|()| cells)
    }

    /// After a fault, the cells before the faulty one are kept.
    pub(super) fn split(&mut self, line: &str, separator: Separator) -> Result<(), QuoteFault> {
        self.text.clear();
        self.spans.clear();
        let mut rest = line;
        loop {
            rest = separator.skip_padding(rest);
            if separator == Separator::Spaces && (rest.is_empty() || rest.starts_with("# ")) {
                return Ok(());
            }
            rest = match rest.strip_prefix('"') {
                Some(inside) => self.push_quoted(inside, separator)?,
                None => self.push_plain(rest, separator),
            };
            match rest.get(1..) {
                Some(after_separator) => rest = after_separator,
                None => return Ok(()),
            }
        }
    }

    /// The cell at `index`; empty beyond the row's end.
    pub(super) fn get(&self, index: usize) -> &str {
        self.spans.get(index).map_or("", |span| &self.text[span.clone()])
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        self.spans.iter().map(|span| &self.text[span.clone()])
    }

    pub(super) fn width(&self) -> Width {
        let last_filled = self.spans.iter().rposition(|span| !span.is_empty());
        Width { filled: last_filled.map_or(0, |index| index + 1), total: self.spans.len() }
    }

    /// Returns the line from the next separator on.
    fn push_plain<'a>(&mut self, line: &'a str, separator: Separator) -> &'a str {
        let mut end = separator.find(line);
        if separator == Separator::Spaces && is_date_then_time(line, end) {
            end += 1 + separator.find(&line[end + 1..]);
        }
        let start = self.text.len();
        self.text.push_str(trim(&line[..end]));
        self.spans.push(start..self.text.len());
        &line[end..]
    }

    fn push_quoted<'a>(
        &mut self,
        mut inside: &'a str,
        separator: Separator,
    ) -> Result<&'a str, QuoteFault> {
        let start = self.text.len();
        let after = loop {
            let (part, after) = inside.split_once('"').ok_or(QuoteFault::Unclosed)?;
            self.text.push_str(part);
            let Some(more) = after.strip_prefix('"') else { break after };
            self.text.push('"');
            inside = more;
        };
        let end = separator.find(after);
        if !trim(&after[..end]).is_empty() {
            return Err(QuoteFault::TextAfterQuote);
        }
        let unpadded = self.text[start..].trim_start_matches(is_padding);
        let start = self.text.len() - unpadded.len();
        self.spans.push(start..start + trim(unpadded).len());
        Ok(&after[end..])
    }
}

/// The space in `2024-03-15 10:00` or `2024/3/15 9:00` does not end a cell.
fn is_date_then_time(line: &str, first_word_bytes: usize) -> bool {
    let (date, rest) = line.as_bytes().split_at(first_word_bytes);
    matches!(rest, [b' ', b'0'..=b'9', b':', ..] | [b' ', b'0'..=b'9', b'0'..=b'9', b':', ..])
        && matches!(date, [_, _, _, _, b'-' | b'/' | b'.', _, _, _, ..])
        && date.iter().all(|byte| byte.is_ascii_digit() || *byte == date[4])
}

/// What a spreadsheet saves for a formula that failed.
pub(super) fn starts_with_spreadsheet_error(text: &str) -> bool {
    let errors = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];
    errors.iter().any(|error| text.starts_with(error))
}

/// Fixed-width exports pad with NULs, and joined files keep their byte-order marks.
fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\0' | '\u{feff}' | '\u{200b}' | '\u{1a}')
}

pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(is_padding)
}
