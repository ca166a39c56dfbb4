//! Lines to rows of a time, an id and a pose.

use std::borrow::Cow;
use std::io::Read;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::columns::{FACING, HEIGHT, ID, ROLES, TIME, Wanted, X, Y};
use super::error::{BadRow, TraceError, quoted};
use super::fields::{Fields, QuoteFault, starts_with_spreadsheet_error};
use super::layout::{Layout, is_value, names_in_comment, values_read};
use super::lines::{Line, Lines};
use super::number::{DecimalMarks, Number, has_grouped_digits};
use super::time::{self, DateFault, TimeKind};
use super::warning::Warning;

/// The id of a file that has no column for one.
const SOLE_ID: &str = "1";

/// Where an entity is, and which way it looks. What has no column is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pose {
    pub(super) x: f32,
    pub(super) y: f32,
    pub(super) height: f32,
    pub(super) facing_degrees: f32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct TableRow {
    pub(super) time: i128,
    pub(super) line: u32,
    pub(super) entity: u32,
    pub(super) pose: Pose,
}

pub(super) struct Table {
    /// By time, then entity, then line. There is at least one.
    pub(super) rows: Vec<TableRow>,
    /// Indexed by [`TableRow::entity`].
    pub(super) ids: Vec<Box<str>>,
    pub(super) time_kind: TimeKind,
    pub(super) unread_z: Option<UnreadColumn>,
    pub(super) warnings: Vec<Warning>,
}

impl Table {
    /// From the first time to the last.
    pub(super) fn span(&self) -> i128 {
        self.rows.last().zip(self.rows.first()).map_or(0, |(last, first)| last.time - first.time)
    }
}

/// A column that has no role, and the range of the numbers in it.
pub(super) struct UnreadColumn {
    pub(super) index: usize,
    pub(super) min: f32,
    pub(super) max: f32,
}

/// How often something happened, and its first instance.
struct Occurrences<T>(Option<(u64, T)>);

impl<T> Occurrences<T> {
    fn add(&mut self, instance: T) {
        self.0.get_or_insert((0, instance)).0 += 1;
    }
}

/// The index of the column at fault, and what is wrong there.
type Fault = (usize, String);

pub(super) struct RowReader<'a> {
    layout: &'a Layout,
    wanted: &'a Wanted,
    rows: Vec<TableRow>,
    entities: FxHashMap<Box<str>, u32>,
    time_kind: Option<TimeKind>,
    marks: DecimalMarks,
    unread_z: Option<UnreadColumn>,
    skipped: Occurrences<BadRow>,
    short: Occurrences<u32>,
    commented: Occurrences<u32>,
}

impl<'a> RowReader<'a> {
    pub(super) fn new(layout: &'a Layout, wanted: &'a Wanted) -> Self {
        let unread_z = layout.columns.unread_z(&layout.names);
        Self {
            layout,
            wanted,
            rows: Vec::new(),
            entities: FxHashMap::default(),
            time_kind: None,
            marks: DecimalMarks::default(),
            unread_z: unread_z.map(|index| UnreadColumn { index, min: f32::MAX, max: f32::MIN }),
            skipped: Occurrences(None),
            short: Occurrences(None),
            commented: Occurrences(None),
        }
    }

    pub(super) fn read(
        mut self,
        lines: &mut Lines<impl Read>,
        skip_bad_rows: bool,
    ) -> Result<Table, TraceError> {
        let (mut line, mut cells) = (Line::default(), Fields::default());
        while lines.read(&mut line)? {
            let is_title = line.number < self.layout.first_line;
            if let Some(comment) = line.comment() {
                if self.may_be_a_row(comment) {
                    self.commented.add(line.number);
                } else if !is_title {
                    self.check_commented_header(comment, line.number)?;
                }
                continue;
            }
            if is_title {
                continue;
            }
            self.rows.try_reserve(1).map_err(|_| TraceError::OutOfMemory(self.rows.len()))?;
            let outcome = match lines.finish_row(&line, self.layout.separator, &mut cells)? {
                Ok(()) if cells.width().filled == 0 => continue,
                Ok(()) => self.push(&cells, line.number),
                Err(fault) => Err((cells.width().total, describe_quote(fault))),
            };
            let Err((index, problem)) = outcome else { continue };
            let bad = BadRow { line: line.number, column: index + 1, problem };
            match skip_bad_rows {
                _ if self.repeats_header(&cells) => {}
                true => self.skipped.add(bad),
                false => return Err(TraceError::BadRow(bad)),
            }
        }
        self.finish()
    }

    /// Changes nothing if it fails.
    fn push(&mut self, cells: &Fields, line: u32) -> Result<(), Fault> {
        let columns = self.layout.columns;
        let refuse = |role: usize, expected: &str| {
            let index = columns.0[role].unwrap_or(0);
            let problem = match cells.get(index) {
                _ if index >= cells.width().total => "is missing".to_owned(),
                "" => "is empty".to_owned(),
                text if role != ID && has_grouped_digits(text) => {
                    format!("is {}; save numbers without thousands separators", quoted(text))
                }
                text => format!("is {}, not {expected}", quoted(text)),
            };
            (index, format!("the {} value {problem}", ROLES[role]))
        };
        let numbers = [TIME, ID, X, Y, HEIGHT, FACING]
            .map(|role| (role != ID).then(|| Number::parse(columns.get(cells, role))).flatten());
        let value = |role: usize| match numbers[role] {
            Some(number) => number.coordinate().ok_or_else(|| refuse(role, "within ±1e7")),
            None if columns.0[role].is_none() => Ok(0.0),
            None => Err(refuse(role, "a plain number")),
        };

        let (kind, time) = match numbers[TIME] {
            Some(number) => time::from_number(number)
                .map(|time| (TimeKind::Number, time))
                .ok_or_else(|| refuse(TIME, "within ±5e19"))?,
            None => time::from_date(columns.get(cells, TIME))
                .map_err(|fault| refuse(TIME, expected_date(fault)))?,
        };
        if let Some(earlier) = self.time_kind.filter(|&earlier| earlier != kind) {
            return Err(refuse(TIME, &format!("{} like the times before", earlier.describe())));
        }
        let id = columns.0[ID].map_or(SOLE_ID, |index| cells.get(index));
        let id = canonical_id(id).map_err(|expected| refuse(ID, expected))?;
        let pose = Pose {
            x: value(X)?,
            y: value(Y)?,
            height: value(HEIGHT)?,
            facing_degrees: value(FACING)?,
        };
        self.check_width(cells, line)?;

        self.time_kind = Some(kind);
        for (number, index) in numbers.into_iter().zip(columns.0) {
            number.zip(index).inspect(|&(number, index)| self.marks.note(number, line, index));
        }
        if let Some(column) = &mut self.unread_z
            && let Some(z) = Number::parse(cells.get(column.index)).and_then(Number::coordinate)
        {
            (column.min, column.max) = (column.min.min(z), column.max.max(z));
        }
        let entity = self.entities.get(&*id).copied().unwrap_or_else(|| {
            let next = self.entities.len() as u32;
            self.entities.insert(id.into(), next);
            next
        });
        self.rows.push(TableRow { time, line, entity, pose });
        Ok(())
    }

    /// A row of another width is of another kind, or has cells that slid into the wrong columns,
    /// unless something shows that they did not.
    fn check_width(&mut self, cells: &Fields, line: u32) -> Result<(), Fault> {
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
            let surplus = width.filled - usual.total;
            let mut next_cells = cells.iter().skip(columns.last() + 1).take(surplus);
            if columns.ends_with_a_value() && !next_cells.any(is_value) {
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
    fn repeats_header(&self, cells: &Fields) -> bool {
        let Layout { columns, names, .. } = self.layout;
        let same = |index: usize| {
            !names.get(index).is_empty() && cells.get(index).eq_ignore_ascii_case(names.get(index))
        };
        columns.iter().all(same)
    }

    /// Whether a comment has the table's shape, and so may be a row whose first cell starts with `#`.
    fn may_be_a_row(&self, comment: &str) -> bool {
        let Layout { columns, separator, width, .. } = self.layout;
        // No number starts with `# `, so where one belongs that is a row commented out.
        let starts_with_a_value = [TIME, X, Y].iter().any(|&role| columns.0[role] == Some(0));
        if starts_with_a_value && comment.starts_with(' ') {
            return false;
        }
        Fields::of(&format!("_{}", comment.trim_start_matches(' ')), *separator).is_some_and(
            |cells| {
                let values = values_read(&cells, *columns);
                values == 3 || (values == 2 && cells.width().agrees_with(*width))
            },
        )
    }

    /// Refuses joined files whose commented headers differ.
    fn check_commented_header(&self, comment: &str, line: u32) -> Result<(), TraceError> {
        let Layout { columns, width, header, .. } = self.layout;
        let Some(header) = header else { return Ok(()) };
        let names = names_in_comment(comment, self.wanted, *width);
        match names.and_then(|names| self.wanted.choose(&names, line).ok()) {
            Some(others) if others != *columns => Err(TraceError::Ambiguous(format!(
                "the headers on lines {} and {line} put the columns in different orders",
                header.line
            ))),
            _ => Ok(()),
        }
    }

    fn finish(mut self) -> Result<Table, TraceError> {
        let Some(time_kind) = self.time_kind else {
            return Err(match (self.skipped.0, self.commented.0) {
                (Some((_, first)), _) => TraceError::OnlyBadRows(first),
                (None, Some(_)) => TraceError::OnlyComments,
                (None, None) => TraceError::Empty,
            });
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
        self.rows.sort_unstable_by_key(|row| (row.time, row.entity, row.line));
        Ok(Table { rows: self.rows, ids, time_kind, unread_z: self.unread_z, warnings })
    }
}

fn describe_quote(fault: QuoteFault) -> String {
    match fault {
        QuoteFault::Unclosed => "a quote is never closed".to_owned(),
        QuoteFault::TextAfterQuote => "text follows the closing quote".to_owned(),
    }
}

fn expected_date(fault: DateFault) -> &'static str {
    match fault {
        DateFault::Malformed => "a plain number, or a date in the order of ISO 8601 (year first)",
        DateFault::UnknownZone => "in a known time zone",
        DateFault::ClockChange => "one moment, as the clocks changed then; add its UTC offset",
    }
}

/// One spelling for each id, or what was expected instead. Ids that were lost in decoding or in a
/// spreadsheet are refused, since different ones would merge.
fn canonical_id(text: &str) -> Result<Cow<'_, str>, &'static str> {
    let number = Number::parse(text).filter(|n| !(n.has_comma() && n.could_group_thousands()));
    if let Some(integer) = number.and_then(Number::integer_text) {
        Ok(integer)
    } else if text.is_empty() || text.contains(char::REPLACEMENT_CHARACTER) {
        Err("valid UTF-8 or UTF-16")
    } else if starts_with_spreadsheet_error(text) {
        Err("an id but a spreadsheet's error")
    } else if text.is_ascii() {
        Ok(Cow::Borrowed(text))
    } else {
        Ok(Cow::Owned(text.nfc().collect()))
    }
}
