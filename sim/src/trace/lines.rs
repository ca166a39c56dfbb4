//! Bytes to numbered lines of bounded length, whatever the encoding and the line ends.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::error::{MAX_LINE_BYTES, MAX_LINES, TraceError};
use super::fields::{Fields, QuoteFault, Separator, starts_with_spreadsheet_error, trim};

/// The most lines that one quoted cell may run over.
const MAX_LINES_IN_A_ROW: usize = 100;

/// One line, without its end. Bytes that are not text have become U+FFFD.
#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    pub(super) number: u32,
    pub(super) text: String,
}

impl Line {
    /// What follows the `#`, if this is a comment.
    pub(super) fn comment(&self) -> Option<&str> {
        // A leading tab is an empty first cell, so `#a` after it is a value.
        let text = self.text.trim_start_matches([' ', '\u{feff}']);
        let indented = || trim(text).strip_prefix("# ");
        let rest = text.strip_prefix('#').or_else(indented)?;
        (!starts_with_spreadsheet_error(text)).then(|| rest.trim_start_matches('#'))
    }

    /// Splits the row that starts here, asking for more lines while a quote is open, and returns
    /// how many of those belong to it. If the quote never closes properly none does: one stray quote
    /// must not swallow good rows.
    pub(super) fn split_row(
        &self,
        separator: Separator,
        fields: &mut Fields,
        mut next_line: impl FnMut() -> Option<String>,
    ) -> Result<usize, QuoteFault> {
        let mut outcome = fields.split(&self.text, separator);
        if outcome != Err(QuoteFault::Unclosed) {
            return outcome.map(|()| 0);
        }
        let (mut text, mut taken) = (self.text.clone(), 0);
        while outcome == Err(QuoteFault::Unclosed)
            && taken < MAX_LINES_IN_A_ROW
            && text.len() <= MAX_LINE_BYTES
            && let Some(next) = next_line()
        {
            text.extend(["\n", &next]);
            taken += 1;
            if next.contains('"') {
                outcome = fields.split(&text, separator);
            }
        }
        outcome.map(|()| taken).or_else(|_| fields.split(&self.text, separator).map(|()| 0))
    }
}

pub(super) struct Lines<R> {
    input: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    bytes: Vec<u8>,
    lines_ended: u64,
    put_back: VecDeque<Line>,
}

impl<R: Read> Lines<R> {
    pub(super) fn new(input: R) -> Self {
        let decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        Self {
            input: BufReader::with_capacity(1 << 16, decoded),
            bytes: Vec::new(),
            lines_ended: 0,
            put_back: VecDeque::new(),
        }
    }

    /// Fills `line` with the next line, or returns false at the end of the file.
    pub(super) fn read(&mut self, line: &mut Line) -> Result<bool, TraceError> {
        if let Some(again) = self.put_back.pop_front() {
            *line = again;
            return Ok(true);
        }
        if self.peek()?.is_none() {
            return Ok(false);
        }
        if self.lines_ended >= u64::from(MAX_LINES) {
            return Err(TraceError::TooManyLines);
        }
        line.number = self.lines_ended as u32 + 1;
        self.read_to_line_end(line.number)?;
        self.lines_ended += self.skip_line_end()?;
        line.text.clear();
        match str::from_utf8(&self.bytes) {
            Ok(text) => line.text.push_str(text),
            Err(_) => line.text.push_str(&String::from_utf8_lossy(&self.bytes)),
        }
        Ok(true)
    }

    /// Splits the row that starts with `first`, and reads on to its end.
    pub(super) fn finish_row(
        &mut self,
        first: &Line,
        separator: Separator,
        fields: &mut Fields,
    ) -> Result<Result<(), QuoteFault>, TraceError> {
        let (mut taken, mut failure) = (Vec::new(), None);
        let outcome = first.split_row(separator, fields, || {
            let mut next = Line::default();
            let is_read = self.read(&mut next).map_err(|error| failure = Some(error));
            is_read.ok()?.then(|| {
                taken.push(next.clone());
                next.text
            })
        });
        if outcome.is_err() {
            self.put_back(taken);
        }
        failure.map_or(Ok(outcome.map(drop)), Err)
    }

    /// Makes `lines` the next to be read.
    pub(super) fn put_back(&mut self, lines: Vec<Line>) {
        for line in lines.into_iter().rev() {
            self.put_back.push_front(line);
        }
    }

    fn read_to_line_end(&mut self, number: u32) -> Result<(), TraceError> {
        self.bytes.clear();
        while self.peek()?.is_some() {
            let buffer = self.input.buffer();
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let length = end.unwrap_or(buffer.len());
            if self.bytes.len() + length > MAX_LINE_BYTES {
                return Err(TraceError::LineTooLong(number));
            }
            self.bytes.extend_from_slice(&buffer[..length]);
            self.input.consume(length);
            if end.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// Returns how many lines ended. Any CRs before an LF belong to it, as editors count them.
    fn skip_line_end(&mut self) -> io::Result<u64> {
        let mut returns = 0;
        while self.peek()? == Some(b'\r') && returns < u64::from(MAX_LINES) {
            self.input.consume(1);
            returns += 1;
        }
        if self.peek()? == Some(b'\n') {
            self.input.consume(1);
            return Ok(1);
        }
        Ok(returns)
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        loop {
            match self.input.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result.map(|buffer| buffer.first().copied()),
            }
        }
    }
}
