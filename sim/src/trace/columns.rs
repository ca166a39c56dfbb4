//! Which columns hold the time, the id, the position and the facing.

use std::str::FromStr;

use super::error::{TraceError, quoted};
use super::fields::Fields;

pub(super) const TIME: usize = 0;
pub(super) const ID: usize = 1;
pub(super) const X: usize = 2;
pub(super) const Y: usize = 3;
pub(super) const HEIGHT: usize = 4;
pub(super) const FACING: usize = 5;
pub(super) const ROLES: [&str; 6] = ["time", "id", "x", "y", "height", "facing"];

pub(super) const USE_THE_FLAG: &str = "choose the columns with --columns TIME,ID,X,Y";

const Z_NAMES: [&[&str]; 2] = [&["z"], &["posz", "zpos", "positionz"]];

/// For each role, tiers of names. A later tier counts only if no earlier one matches.
const USUAL_NAMES: [&[&[&str]]; 4] = [
    &[
        &["frame", "fr", "tick", "time", "timestamp", "frameid"],
        &["t", "ts", "datetime", "date", "step", "seconds", "times", "timems", "timestampms"],
    ],
    &[
        &["id", "entity", "player", "entityid", "playerid", "agentid", "trackid"],
        &["agent", "persid", "personid", "pedid", "objectid", "userid", "uid"],
    ],
    &[&["x"], &["posx", "xpos", "positionx"]],
    &[&["y"], &["posy", "ypos", "positiony"], Z_NAMES[0], Z_NAMES[1]],
];

/// One column. Parse it from a name, or a number counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column(Choice);

/// The columns of the time, id, x and y. Parse it from four names or numbers (counted from 1),
/// such as `"frame,2,x,z"`; an id of `-` says that all rows are one entity's. The default looks for
/// the usual names in the header.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Columns([Choice; 4]);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Choice {
    #[default]
    Usual,
    Absent,
    Named(String),
    Index(usize),
}

impl FromStr for Column {
    type Err = TraceError;

    fn from_str(text: &str) -> Result<Self, TraceError> {
        let refuse = |problem: &str| Err(TraceError::BadOption(problem.to_owned()));
        match text.trim() {
            "" => refuse("a column needs a name or a number"),
            name if !name.bytes().all(|byte| byte.is_ascii_digit()) => {
                Ok(Self(Choice::Named(name.to_owned())))
            }
            number => match number.parse::<u16>() {
                Ok(number @ 1..) => Ok(Self(Choice::Index(usize::from(number) - 1))),
                _ => refuse("column numbers run from 1 to 65535"),
            },
        }
    }
}

impl FromStr for Columns {
    type Err = TraceError;

    fn from_str(text: &str) -> Result<Self, TraceError> {
        let refuse = |problem: &str| TraceError::BadOption(problem.to_owned());
        let choice = |(role, part): (usize, &str)| match (role, part.trim()) {
            (ID, "-") => Ok(Choice::Absent),
            _ => part.parse().map(|Column(choice)| choice),
        };
        let choices: Vec<Choice> =
            text.split(',').enumerate().map(choice).collect::<Result<_, _>>()?;
        if (1..choices.len()).any(|i| choices[..i].contains(&choices[i])) {
            return Err(refuse("the same column is given twice"));
        }
        choices.try_into().map(Self).map_err(|_| {
            refuse("four columns are needed: TIME,ID,X,Y, with - as the ID of a file of one entity")
        })
    }
}

/// What the user asked for in each role.
#[derive(Clone, Debug)]
pub(super) struct Wanted([Choice; 6]);

impl Wanted {
    pub(super) fn new(columns: &Columns, height: Option<&Column>, facing: Option<&Column>) -> Self {
        let optional = |column: Option<&Column>| column.map_or(Choice::Absent, |c| c.0.clone());
        let [time, id, x, y] = columns.0.clone();
        Self([time, id, x, y, optional(height), optional(facing)])
    }

    /// The columns' indices, if none needs a header to be found.
    pub(super) fn numbered(&self) -> Option<Result<Indices, TraceError>> {
        let mut indices = [None; 6];
        for (index, choice) in indices.iter_mut().zip(&self.0) {
            match choice {
                Choice::Index(number) => *index = Some(*number),
                Choice::Absent => {}
                Choice::Usual | Choice::Named(_) => return None,
            }
        }
        Some(Indices::distinct(indices))
    }

    /// Looks for each column in a line that may be the header.
    pub(super) fn find_in(&self, names: &Fields) -> Matches {
        let keys: Vec<String> = names.iter().map(name_key).collect();
        let having = |wanted: &[&str]| -> Vec<usize> {
            (0..keys.len()).filter(|&i| wanted.contains(&keys[i].as_str())).collect()
        };
        let mut matches = Matches::default();
        // The height comes before y, so that `--height y` leaves z to be the ground's other axis.
        for (role, choice) in self.0.iter().enumerate().rev() {
            let tiers: Vec<Vec<usize>> = match choice {
                Choice::Absent => continue,
                Choice::Index(index) => vec![vec![*index]],
                Choice::Usual => {
                    let tiers = USUAL_NAMES[role].iter().map(|tier| having(tier));
                    tiers.filter(|tier| *tier != matches.candidates[HEIGHT]).collect()
                }
                Choice::Named(name) => {
                    let spelled = |same: &dyn Fn(&str) -> bool| {
                        (0..keys.len()).filter(|&i| same(names.get(i))).collect()
                    };
                    let lower = name.to_lowercase();
                    vec![
                        spelled(&|cell| cell == name),
                        spelled(&|cell| cell.to_lowercase() == lower),
                        having(&[&lower]),
                    ]
                }
            };
            match tiers.into_iter().find(|tier| !tier.is_empty()) {
                Some(found) => {
                    matches.by_name += usize::from(!matches!(choice, Choice::Index(_)));
                    matches.candidates[role] = found;
                }
                None => matches.first_missing = Some(role),
            }
        }
        matches
    }

    /// The one column of each role, or a message that says why there is not exactly one.
    pub(super) fn choose(&self, names: &Fields, line: u32) -> Result<Indices, TraceError> {
        let Matches { candidates, first_missing, .. } = self.find_in(names);
        let refuse = |problem: String| {
            Err(TraceError::Ambiguous(format!("the header on line {line} {problem}")))
        };
        // What is certain is filled in. A guess at the rest would be pasted unread.
        let flag = |role: usize| {
            let [time, id, x, y] = [TIME, ID, X, Y].map(|role| match candidates[role][..] {
                [only] => (only + 1).to_string(),
                _ if self.0[role] == Choice::Absent => "-".to_owned(),
                _ => "?".to_owned(),
            });
            match role {
                HEIGHT | FACING => format!("give --{} a column's name or number", ROLES[role]),
                _ => format!("{USE_THE_FLAG}, here --columns {time},{id},{x},{y} with ? filled in"),
            }
        };
        if let Some(role) = first_missing {
            let missing = match &self.0[role] {
                Choice::Named(name) => format!("named {}", quoted(name)),
                _ => format!("with a usual name for the {}", ROLES[role]),
            };
            let names = list(names.iter().map(quoted));
            let or_none = if role == ID { "; if the file is one entity, its ID is -" } else { "" };
            return refuse(format!(
                "has no column {missing}, only {names}; {}{or_none}",
                flag(role)
            ));
        }
        let ambiguous: Vec<usize> =
            (0..ROLES.len()).filter(|&role| candidates[role].len() > 1).collect();
        if let Some(&first) = ambiguous.first() {
            let describe = |&i: &usize| format!("{} (column {})", quoted(names.get(i)), i + 1);
            let doubt = |&role: &usize| {
                let columns = list(candidates[role].iter().map(describe));
                format!("the {} could be any of {columns}; ", ROLES[role])
            };
            let doubts: String = ambiguous.iter().map(doubt).collect();
            return refuse(format!("is ambiguous: {doubts}{}", flag(first)));
        }
        Indices::distinct(candidates.map(|indices| indices.first().copied()))
    }
}

/// The columns of one line that could play each role.
#[derive(Default)]
pub(super) struct Matches {
    candidates: [Vec<usize>; 6],
    first_missing: Option<usize>,
    /// How many roles were found by a name.
    pub(super) by_name: usize,
}

impl Matches {
    pub(super) fn complete(&self) -> bool {
        self.first_missing.is_none()
    }
}

/// The column of each role, from 0. The time, x and y always have one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Indices(pub(super) [Option<usize>; 6]);

impl Indices {
    fn distinct(indices: [Option<usize>; 6]) -> Result<Self, TraceError> {
        for (role, &index) in indices.iter().enumerate() {
            let earlier = indices[..role].iter().position(|&other| other == index);
            if let Some((index, earlier)) = index.zip(earlier) {
                return Err(TraceError::Ambiguous(format!(
                    "the flags name column {} twice, as the {} and as the {}",
                    index + 1,
                    ROLES[earlier],
                    ROLES[role]
                )));
            }
        }
        Ok(Self(indices))
    }

    /// The role's text in a row; empty if it has no column.
    pub(super) fn get<'a>(&self, row: &'a Fields, role: usize) -> &'a str {
        self.0[role].map_or("", |index| row.get(index))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.into_iter().flatten()
    }

    /// The rightmost column that is read.
    pub(super) fn last(&self) -> usize {
        self.iter().max().unwrap_or(0)
    }

    /// Whether that column holds a number or a date, so that text that slid into it would be seen.
    pub(super) fn ends_with_a_value(&self) -> bool {
        self.0[ID] != Some(self.last())
    }

    /// A column named z that has no role, in a trace that is read as flat.
    pub(super) fn unread_z(&self, names: &Fields) -> Option<usize> {
        let is_z = |name: &str| Z_NAMES.concat().contains(&name_key(name).as_str());
        let z = names.iter().position(is_z).filter(|_| self.0[HEIGHT].is_none());
        z.filter(|&z| self.iter().all(|index| index != z))
    }
}

/// `Player_ID` gives `playerid`; `X/cm`, `x (m)` and `x [m]` give `x`.
fn name_key(name: &str) -> String {
    let without_unit = name.split(['/', '(', '[']).next().unwrap_or(name);
    without_unit.to_lowercase().replace(['_', '.', ' ', '#'], "")
}

/// Long enough for any real header, and short enough for a file that is one endless line.
fn list(mut items: impl Iterator<Item = String>) -> String {
    const MAX_ITEMS: usize = 1000;
    let shown = items.by_ref().take(MAX_ITEMS).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
