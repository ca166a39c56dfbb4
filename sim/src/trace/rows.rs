//! Lines to rows of a time, an id and a position.

use std::borrow::Cow;
use std::io::Read;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::cells::{Cells, QuoteFault, Separator};
use super::columns::{ID, ROLES, TIME, X, Y};
use super::error::quoted;
use super::layout::{Layout, is_value, names_in_comment, values_read};
use super::lines::{Line, Lines};
use super::number::{DecimalMarks, Number, has_grouped_digits};
use super::time::{self, TimeKind};
use super::{BadRow, MAX_LINE_BYTES, TraceError, TraceOptions, Warning};

/// The most lines that one quoted cell may run over.
const MAX_LINES_IN_A_ROW: usize = 100;

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub(super) time: i128,
    pub(super) line: u32,
    pub(super) entity: u32,
    pub(super) x: f32,
    pub(super) y: f32,
}

/// A file's rows, in its own order.
pub(super) struct Table {
    pub(super) rows: Vec<Row>,
    /// Indexed by [`Row::entity`].
    pub(super) ids: Vec<Box<str>>,
    pub(super) time_kind: TimeKind,
    pub(super) warnings: Vec<Warning>,
}

/// How often something happened, and its first instance.
struct Tally<T>(Option<(u64, T)>);

impl<T> Tally<T> {
    fn add(&mut self, instance: T) {
        self.0.get_or_insert((0, instance)).0 += 1;
    }
}

pub(super) struct RowReader<'a> {
    layout: &'a Layout,
    options: &'a TraceOptions,
    rows: Vec<Row>,
    entities: FxHashMap<Box<str>, u32>,
    time_kind: Option<TimeKind>,
    marks: DecimalMarks,
    skipped: Tally<BadRow>,
    short: Tally<u32>,
    commented: Tally<u32>,
}

impl<'a> RowReader<'a> {
    pub(super) fn new(layout: &'a Layout, options: &'a TraceOptions) -> Self {
        Self {
            layout,
            options,
            rows: Vec::new(),
            entities: FxHashMap::default(),
            time_kind: None,
            marks: DecimalMarks::default(),
            skipped: Tally(None),
            short: Tally(None),
            commented: Tally(None),
        }
    }

    pub(super) fn read(mut self, lines: &mut Lines<impl Read>) -> Result<Table, TraceError> {
        let (mut line, mut cells) = (Line::default(), Cells::default());
        while lines.read(&mut line)? {
            if line.number < self.layout.first_line {
                continue;
            }
            if let Some(comment) = line.comment() {
                self.check_comment(comment, line.number)?;
                continue;
            }
            self.rows.try_reserve(1).map_err(|_| TraceError::OutOfMemory(self.rows.len()))?;
            let outcome = match split_row(lines, &line, self.layout.separator, &mut cells)? {
                Ok(()) if cells.width().filled == 0 => continue,
                Ok(()) => self.push(&cells, line.number),
                Err(fault) => Err((cells.width().total, describe_quote(fault))),
            };
            let Err((index, problem)) = outcome else { continue };
            let bad = BadRow { line: line.number, column: index + 1, problem };
            match self.options.skip_bad_rows {
                _ if self.repeats_header(&cells) => {}
                true => self.skipped.add(bad),
                false => return Err(TraceError::BadRow(bad)),
            }
        }
        self.finish()
    }

    /// Fails with the index of the column at fault, and then changes nothing.
    fn push(&mut self, cells: &Cells, line: u32) -> Result<(), (usize, String)> {
        let columns = self.layout.columns;
        let cell = |role: usize| cells.get(columns[role]);
        let refuse = |role: usize, expected: &str| {
            let problem = match cell(role) {
                _ if columns[role] >= cells.width().total => "is missing".to_owned(),
                "" => "is empty".to_owned(),
                text if role != ID && has_grouped_digits(text) => {
                    format!("is {}; save numbers without thousands separators", quoted(text))
                }
                text => format!("is {}, not {expected}", quoted(text)),
            };
            (columns[role], format!("the {} value {problem}", ROLES[role]))
        };
        let coordinate = |role: usize| {
            let number = Number::parse(cell(role)).ok_or_else(|| refuse(role, "a plain number"))?;
            let value = number.coordinate().ok_or_else(|| refuse(role, "within ±1e7"))?;
            Ok((number, value))
        };

        let time_number = Number::parse(cell(TIME));
        let (kind, time) = match time_number {
            Some(number) => time::from_number(number)
                .map(|time| (TimeKind::Number, time))
                .ok_or_else(|| refuse(TIME, "within ±5e19"))?,
            None => time::from_iso_8601(cell(TIME))
                .ok_or_else(|| refuse(TIME, "a plain number or an ISO 8601 date"))?,
        };
        if let Some(earlier) = self.time_kind.filter(|&earlier| earlier != kind) {
            return Err(refuse(TIME, &format!("{} like the times before", earlier.describe())));
        }
        let id = canonical_id(cell(ID)).ok_or_else(|| refuse(ID, "valid UTF-8 or UTF-16"))?;
        let ((x_number, x), (y_number, y)) = (coordinate(X)?, coordinate(Y)?);
        self.check_width(cells, line)?;

        self.time_kind = Some(kind);
        for (role, number) in [(TIME, time_number), (X, Some(x_number)), (Y, Some(y_number))] {
            number.inspect(|&number| self.marks.note(number, line, columns[role]));
        }
        let entity = self.entities.get(&*id).copied().unwrap_or_else(|| {
            let next = self.entities.len() as u32;
            self.entities.insert(id.into(), next);
            next
        });
        self.rows.push(Row { time, line, entity, x, y });
        Ok(())
    }

    /// A row of another width is of another kind, or has cells that slid into the wrong columns,
    /// unless something shows that they did not.
    fn check_width(&mut self, cells: &Cells, line: u32) -> Result<(), (usize, String)> {
        let Layout { columns, width: usual, header, short_rows_align, .. } = self.layout;
        let width = cells.width();
        if width.agrees_with(*usual) {
            return Ok(());
        }
        if width.total < usual.filled && *short_rows_align {
            if header.is_some() {
                self.short.add(line);
            }
            return Ok(());
        }
        if width.filled > usual.total {
            // A value that slid out of the last column would be among the next cells.
            let last = columns.iter().copied().max().unwrap_or(0);
            let mut next_cells = cells.iter().skip(last + 1).take(width.filled - usual.total);
            if last != columns[ID] && !next_cells.any(is_value) {
                return Ok(());
            }
        }
        let others = if header.is_some() { "the header has" } else { "most rows have" };
        let problem = format!(
            "the row has {} cells where {others} {}, so its columns are uncertain",
            width.total, usual.total
        );
        Err((width.total.min(usual.total), problem))
    }

    /// Joined files repeat their header.
    fn repeats_header(&self, cells: &Cells) -> bool {
        self.layout.header.as_ref().is_some_and(|header| {
            let same =
                |&index: &usize| cells.get(index).eq_ignore_ascii_case(header.names.get(index));
            self.layout.columns.iter().all(same)
        })
    }

    /// Looks out for the two kinds of comment that change how the rows should be read.
    fn check_comment(&mut self, comment: &str, line: u32) -> Result<(), TraceError> {
        let Layout { columns, separator, width, header, .. } = self.layout;
        let is_row = |cells: Cells| values_read(&cells, *columns) == 3;
        if columns[ID] == 0 && Cells::of(comment, *separator).is_some_and(is_row) {
            self.commented.add(line);
        }
        let Some(header) = header else { return Ok(()) };
        let wanted = &self.options.columns;
        let names = names_in_comment(comment, wanted, *width);
        match names.and_then(|names| wanted.choose(&names, line).ok()) {
            Some(others) if others != *columns => Err(TraceError::Ambiguous(format!(
                "the headers on lines {} and {line} put the columns in different orders",
                header.line
            ))),
            _ => Ok(()),
        }
    }

    fn finish(self) -> Result<Table, TraceError> {
        let Some(time_kind) = self.time_kind else {
            let first_bad = self.skipped.0.map(|(_, first)| first);
            return Err(first_bad.map_or(TraceError::Empty, TraceError::OnlyBadRows));
        };
        self.marks.check(self.layout.separator)?;
        let mut ids = vec![Box::default(); self.entities.len()];
        for (id, entity) in self.entities {
            ids[entity as usize] = id;
        }
        let warnings = [
            self.skipped.0.map(|(count, first)| Warning::SkippedRows { count, first }),
            self.short.0.map(|(count, first_line)| Warning::ShortRows { count, first_line }),
            self.commented
                .0
                .map(|(count, first_line)| Warning::RowsInComments { count, first_line }),
        ];
        let warnings = warnings.into_iter().flatten().collect();
        Ok(Table { rows: self.rows, ids, time_kind, warnings })
    }
}

/// Splits the row that starts with `first`, taking in more lines while a quote is open. If the
/// quote never closes properly, they are put back: one stray quote must not swallow good rows.
fn split_row(
    lines: &mut Lines<impl Read>,
    first: &Line,
    separator: Separator,
    cells: &mut Cells,
) -> Result<Result<(), QuoteFault>, TraceError> {
    let mut outcome = cells.split(&first.text, separator);
    if outcome != Err(QuoteFault::Unclosed) {
        return Ok(outcome);
    }
    let (mut text, mut taken, mut next) = (first.text.clone(), Vec::new(), Line::default());
    while outcome == Err(QuoteFault::Unclosed)
        && taken.len() < MAX_LINES_IN_A_ROW
        && text.len() <= MAX_LINE_BYTES
        && lines.read(&mut next)?
    {
        text.extend(["\n", &next.text]);
        if next.text.contains('"') {
            outcome = cells.split(&text, separator);
        }
        taken.push(std::mem::take(&mut next));
    }
    if outcome.is_ok() {
        return Ok(outcome);
    }
    lines.put_back(taken);
    Ok(cells.split(&first.text, separator))
}

fn describe_quote(fault: QuoteFault) -> String {
    match fault {
        QuoteFault::Unclosed => "a quote is never closed".to_owned(),
        QuoteFault::TextAfterQuote => "text follows the closing quote".to_owned(),
    }
}

/// One spelling for each id. Undecodable ids are refused, since different ones would merge.
fn canonical_id(text: &str) -> Option<Cow<'_, str>> {
    let number = Number::parse(text).filter(|n| !(n.has_comma() && n.could_group_thousands()));
    if let Some(integer) = number.and_then(Number::integer_text) {
        Some(integer)
    } else if text.is_empty() || text.contains(char::REPLACEMENT_CHARACTER) {
        None
    } else if text.is_ascii() {
        Some(Cow::Borrowed(text))
    } else {
        Some(Cow::Owned(text.nfc().collect()))
    }
}
