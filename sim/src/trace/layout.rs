//! Works out from a file's first lines how its rows are laid out.
//!
//! Each separator is tried in full (header, columns, rows), and the one that reads the most wins.

use std::io::Read;

use super::columns::{Indices, TIME, USE_THE_FLAG, Wanted, X, Y};
use super::error::TraceError;
use super::fields::{Fields, Separator, Width, trim};
use super::lines::{Line, Lines};
use super::number::Number;
use super::time::{self, DateFault};

const SAMPLE_ROWS: usize = 1000;
const SAMPLE_BYTES: usize = 2 << 20;

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub(super) separator: Separator,
    pub(super) columns: Indices,
    /// The line in which the columns were found by name.
    pub(super) header: Option<Header>,
    /// The header's names or, if the columns were given by number, a title that may hold them.
    pub(super) names: Fields,
    /// The header's width, or else that of most rows.
    pub(super) width: Width,
    /// Whether a row that ends early can be trusted to have its cells in the right columns.
    pub(super) short_rows_align: bool,
    /// Lines before this one are titles.
    pub(super) first_line: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Header {
    pub(super) line: u32,
    /// The same, unless a name holds a line break.
    last_line: u32,
    pub(super) names: Fields,
}

/// A row or a title, split by the separator on trial as far as its quotes allow.
struct Record {
    line: u32,
    last_line: u32,
    cells: Fields,
}

impl Layout {
    /// The role's column: by name if a header was used, or else by number.
    pub(super) fn name(&self, role: usize) -> Option<String> {
        let index = self.columns.0[role]?;
        let name = self.header.as_ref().map_or("", |header| header.names.get(index));
        Some(if name.is_empty() { (index + 1).to_string() } else { name.to_owned() })
    }

    /// Reads ahead, and puts back what it read.
    pub(super) fn detect(
        lines: &mut Lines<impl Read>,
        columns: &Wanted,
    ) -> Result<Self, TraceError> {
        let sample = read_sample(lines)?;
        check_is_text(&sample)?;
        let mut best: Option<(usize, Result<Self, TraceError>)> = None;
        for separator in Separator::ALL {
            if separator == Separator::Spaces && has_empty_cells_between_tabs(&sample) {
                continue;
            }
            let (score, layout) = Trial::new(&sample, separator).run(columns);
            if best.as_ref().is_none_or(|(best_score, _)| score > *best_score) {
                best = Some((score, layout));
            }
        }
        let has_rows = sample.iter().any(|line| line.comment().is_none());
        let no_rows = if sample.is_empty() { TraceError::Empty } else { TraceError::OnlyComments };
        lines.put_back(sample);
        best.filter(|_| has_rows).map_or(Err(no_rows), |(_, layout)| layout)
    }
}

fn read_sample(lines: &mut Lines<impl Read>) -> Result<Vec<Line>, TraceError> {
    let (mut sample, mut rows, mut bytes) = (Vec::new(), 0, 0);
    let mut line = Line::default();
    while rows < SAMPLE_ROWS && lines.read(&mut line)? {
        let is_comment = line.comment().is_some();
        if trim(&line.text).is_empty() || (is_comment && bytes > SAMPLE_BYTES) {
            continue;
        }
        rows += usize::from(!is_comment);
        bytes += line.text.len() + size_of::<Line>();
        sample.push(line.clone());
        if bytes > 2 * SAMPLE_BYTES && !is_comment {
            break;
        }
    }
    Ok(sample)
}

fn check_is_text(sample: &[Line]) -> Result<(), TraceError> {
    let start = sample.first().map_or("", |line| &line.text);
    let unmarked_utf16 = |parity| start.bytes().skip(parity).step_by(2).take(4).eq([0; 4]);
    let bytes = sample.iter().flat_map(|line| line.text.bytes());
    let controls = bytes.clone().filter(|byte| matches!(byte, 0x01..=0x08 | 0x0e..=0x19)).count();
    Err(TraceError::NotText(if start.starts_with("PK\u{3}\u{4}") {
        "the file is a workbook or a zip archive"
    } else if start.starts_with("\u{1f}\u{fffd}") {
        "the file is compressed with gzip"
    } else if unmarked_utf16(0) || unmarked_utf16(1) {
        "the file is binary, or UTF-16 without a byte-order mark"
    } else if controls > 8 + bytes.count() / 100 {
        "the file is binary"
    } else {
        return Ok(());
    }))
}

/// Two tabs in a row either align the text or stand around an empty cell, which a split on spaces
/// would close up. It is the latter if a line just as wide has no such gap.
fn has_empty_cells_between_tabs(sample: &[Line]) -> bool {
    let records = Trial::new(sample, Separator::Char(b'\t')).records;
    let has_gap = |cells: &Fields| cells.iter().take(cells.width().filled).any(str::is_empty);
    let mut rows = records.iter().map(|record| &record.cells);
    rows.clone().find(|cells| has_gap(cells)).is_some_and(|gapped| {
        rows.any(|cells| !has_gap(cells) && cells.width().filled == gapped.width().total)
    })
}

/// The sample as one separator splits it.
struct Trial<'a> {
    sample: &'a [Line],
    separator: Separator,
    records: Vec<Record>,
}

impl<'a> Trial<'a> {
    fn new(sample: &'a [Line], separator: Separator) -> Self {
        let (mut records, mut rest) = (Vec::new(), sample);
        while let [line, later @ ..] = rest {
            let (mut cells, mut taken) = (Fields::default(), 0);
            if line.comment().is_none() {
                let mut texts = later.iter().map(|line| line.text.clone());
                taken = line.split_row(separator, &mut cells, || texts.next()).unwrap_or(0);
            }
            if cells.width().filled > 0 {
                records.push(Record { line: line.number, last_line: rest[taken].number, cells });
            }
            rest = &later[taken..];
        }
        Self { sample, separator, records }
    }

    /// The layout or the reason why there is none, and a score for how well this separator fits.
    fn run(&self, wanted: &Wanted) -> (usize, Result<Layout, TraceError>) {
        if let Some(columns) = wanted.numbered() {
            let score = columns.as_ref().map_or(0, |&columns| self.score(columns));
            return (score, columns.map(|columns| self.layout(columns, None)));
        }
        let Some(header) = self.find_header(wanted) else {
            let message = format!(
                "no header names the columns, so they are ambiguous; {USE_THE_FLAG}, \
                 such as --columns 1,2,3,4"
            );
            return (0, Err(TraceError::Ambiguous(message)));
        };
        let names_found = wanted.find_in(&header.names).by_name;
        match wanted.choose(&header.names, header.line) {
            Ok(columns) => {
                (names_found + self.score(columns), Ok(self.layout(columns, Some(header))))
            }
            Err(error) => (names_found, Err(error)),
        }
    }

    fn score(&self, columns: Indices) -> usize {
        self.records.iter().map(|record| values_read(&record.cells, columns)).sum()
    }

    /// A plain header, else one in a comment, else the line that comes nearest to being one.
    fn find_header(&self, wanted: &Wanted) -> Option<Header> {
        let as_header = |&Record { line, last_line, ref cells }: &Record| Header {
            line,
            last_line,
            names: cells.clone(),
        };
        let is_complete = |record: &&Record| wanted.find_in(&record.cells).complete();
        let titles = || self.records.iter().take_while(|record| !has_numbers(&record.cells));
        // A title may mention every name too, so the line nearest to the rows wins.
        let complete = titles().filter(is_complete).last();
        let complete = complete.or_else(|| self.records.iter().find(is_complete));
        complete.map(as_header).or_else(|| self.commented_header(wanted)).or_else(|| {
            let titles = titles().filter(|record| record.cells.width().filled >= 3);
            titles.max_by_key(|record| wanted.find_in(&record.cells).by_name).map(as_header)
        })
    }

    /// Prose can mention every name too, so a comment must also be as wide as the rows.
    fn commented_header(&self, wanted: &Wanted) -> Option<Header> {
        let rows: Vec<&Record> = self.records.iter().filter(|r| has_numbers(&r.cells)).collect();
        let (first_line, width) = (rows.first()?.line, usual_row(&rows)?.cells.width());
        let above = self.sample.iter().take_while(|line| line.number < first_line);
        let header = |line: &Line| {
            let names = names_in_comment(line.comment()?, wanted, width)?;
            Some(Header { line: line.number, last_line: line.number, names })
        };
        above.filter_map(header).last()
    }

    fn layout(&self, columns: Indices, header: Option<Header>) -> Layout {
        let whole = |record: &&Record| values_read(&record.cells, columns) == 3;
        let rows: Vec<&Record> = self.records.iter().filter(whole).collect();
        let usual = usual_row(&rows).map(|record| &record.cells);
        let width = header.as_ref().map(|header| &header.names).or(usual).map(Fields::width);

        // Were a cell missing, the text after the last column would have slid into it and failed.
        let last = columns.last();
        let text_follows = usual.is_some_and(|cells| !is_value(cells.get(last + 1)));
        let cells_are_delimited = header.is_some() && self.separator != Separator::Spaces;

        // A line that is partly a row is a bad row, never a title.
        let starts_rows = |record: &&Record| match &header {
            Some(header) => record.line > header.line || whole(record),
            None => {
                let as_wide = width.is_some_and(|width| width == record.cells.width());
                values_read(&record.cells, columns) >= if as_wide { 1 } else { 2 }
            }
        };
        let first_row = self.records.iter().find(starts_rows).map(|record| record.line);
        let after_header = header.as_ref().map(|header| header.last_line + 1);
        let last_title = self.records.iter().take_while(|record| !starts_rows(record)).last();
        let last_title = last_title.map(|record| &record.cells);
        let names = header.as_ref().map(|header| &header.names).or(last_title);
        Layout {
            names: names.cloned().unwrap_or_default(),
            separator: self.separator,
            columns,
            width: width.unwrap_or(Width { filled: last + 1, total: usize::MAX }),
            short_rows_align: cells_are_delimited || (text_follows && columns.ends_with_a_value()),
            first_line: first_row.into_iter().chain(after_header).min().unwrap_or(0),
            header,
        }
    }
}

/// The names in a comment, if it is a header for rows of this width. It may use another separator
/// than they do, and start with a label such as `Fields:`.
pub(super) fn names_in_comment(comment: &str, wanted: &Wanted, width: Width) -> Option<Fields> {
    let unlabelled = comment.split_once(':').map(|(_, names)| names);
    // A unit stays with its name, even between spaces.
    let texts = unlabelled.into_iter().chain([comment]);
    let texts = texts.map(|text| trim(text).replace(" (", "(").replace(" [", "["));
    texts
        .flat_map(|text| Separator::ALL.map(|separator| Fields::of(&text, separator)))
        .flatten()
        .find(|names| names.width().agrees_with(width) && wanted.find_in(names).complete())
}

/// The first row of the most common width.
fn usual_row<'a>(rows: &[&'a Record]) -> Option<&'a Record> {
    let widths: Vec<Width> = rows.iter().map(|record| record.cells.width()).collect();
    let count = |index: &usize| widths.iter().filter(|&&width| width == widths[*index]).count();
    (0..rows.len()).rev().max_by_key(count).map(|index| rows[index])
}

pub(super) fn is_value(cell: &str) -> bool {
    Number::parse(cell).is_some() || time::from_date(cell) != Err(DateFault::Malformed)
}

fn has_numbers(cells: &Fields) -> bool {
    cells.iter().filter_map(Number::parse).nth(1).is_some()
}

/// How many of the time, x and y can be read.
pub(super) fn values_read(cells: &Fields, columns: Indices) -> usize {
    [TIME, X, Y].into_iter().filter(|&role| is_value(columns.get(cells, role))).count()
}
