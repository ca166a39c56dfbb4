//! Which columns hold the time, the id and the position.

use std::str::FromStr;

use super::TraceError;
use super::cells::Cells;
use super::error::quoted;

pub(super) const TIME: usize = 0;
pub(super) const ID: usize = 1;
pub(super) const X: usize = 2;
pub(super) const Y: usize = 3;
pub(super) const ROLES: [&str; 4] = ["time", "id", "x", "y"];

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
    &[&["y"], &["posy", "ypos", "positiony"], &["z"], &["posz", "zpos", "positionz"]],
];

/// The columns of the time, id, x and y. Parse it from four names or numbers (counted from 1),
/// such as `"frame,2,x,z"`. The default looks for the usual names in the header.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Columns([Column; 4]);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Column {
    #[default]
    Usual,
    Named(String),
    Index(usize),
}

impl FromStr for Columns {
    type Err = TraceError;

    fn from_str(text: &str) -> Result<Self, TraceError> {
        let refuse = |problem: &str| TraceError::BadOption(problem.to_owned());
        let column = |part: &str| match part.trim() {
            "" => Err(refuse("a column needs a name or a number")),
            name if !name.bytes().all(|byte| byte.is_ascii_digit()) => {
                Ok(Column::Named(name.to_owned()))
            }
            number => match number.parse::<u16>() {
                Ok(number @ 1..) => Ok(Column::Index(usize::from(number) - 1)),
                _ => Err(refuse("column numbers run from 1 to 65535")),
            },
        };
        let columns: Vec<Column> = text.split(',').map(column).collect::<Result<_, _>>()?;
        if (1..columns.len()).any(|i| columns[..i].contains(&columns[i])) {
            return Err(refuse("the same column is given twice"));
        }
        columns.try_into().map(Self).map_err(|_| refuse("four columns are needed: TIME,ID,X,Y"))
    }
}

impl Columns {
    /// The columns' indices, if all were given as numbers.
    pub(super) fn numbered(&self) -> Option<[usize; 4]> {
        use Column::Index;
        let [Index(time), Index(id), Index(x), Index(y)] = self.0 else { return None };
        Some([time, id, x, y])
    }

    /// Looks for each column in a line that may be the header.
    pub(super) fn find_in(&self, names: &Cells) -> Matches {
        let keys: Vec<String> = names.iter().map(name_key).collect();
        let having = |wanted: &[&str]| -> Vec<usize> {
            (0..keys.len()).filter(|&i| wanted.contains(&keys[i].as_str())).collect()
        };
        let mut matches = Matches::default();
        for (role, column) in self.0.iter().enumerate() {
            let tiers: Vec<Vec<usize>> = match column {
                Column::Index(index) => vec![vec![*index]],
                Column::Usual => USUAL_NAMES[role].iter().map(|tier| having(tier)).collect(),
                Column::Named(name) => {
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
            let found = tiers.into_iter().find(|tier| !tier.is_empty()).unwrap_or_default();
            matches.by_name +=
                usize::from(!found.is_empty() && !matches!(column, Column::Index(_)));
            matches.candidates[role] = found;
        }
        matches
    }

    /// The one column of each role, or a message that says why there is not exactly one.
    pub(super) fn choose(&self, names: &Cells, line: u32) -> Result<[usize; 4], TraceError> {
        let Matches { candidates, .. } = self.find_in(names);
        let refuse = |problem: String| {
            Err(TraceError::Ambiguous(format!("the header on line {line} {problem}")))
        };
        if let Some(role) = candidates.iter().position(Vec::is_empty) {
            let missing = match &self.0[role] {
                Column::Named(name) => format!("named {}", quoted(name)),
                _ => format!("with a usual name for the {}", ROLES[role]),
            };
            let names = list(names.iter().map(quoted));
            return refuse(format!("has no column {missing}, only {names}; {USE_THE_FLAG}"));
        }
        let first = candidates.each_ref().map(|indices| indices[0]);
        if let Some(role) = candidates.iter().position(|indices| indices.len() > 1) {
            let describe = |&i: &usize| format!("{} (column {})", quoted(names.get(i)), i + 1);
            let [time, id, x, y] = first.map(|index| index + 1);
            return refuse(format!(
                "is ambiguous: the {} could be any of {}; {USE_THE_FLAG}, \
                 such as --columns {time},{id},{x},{y}",
                ROLES[role],
                list(candidates[role].iter().map(describe)),
            ));
        }
        match (1..4).find(|&role| first[..role].contains(&first[role])) {
            Some(role) => refuse(format!("makes --columns name column {} twice", first[role] + 1)),
            None => Ok(first),
        }
    }
}

pub(super) const USE_THE_FLAG: &str = "choose the columns with --columns TIME,ID,X,Y";

/// The columns of one line that could play each role.
#[derive(Default)]
pub(super) struct Matches {
    candidates: [Vec<usize>; 4],
    /// How many roles were found by a name.
    pub(super) by_name: usize,
}

impl Matches {
    pub(super) fn complete(&self) -> bool {
        self.candidates.iter().all(|indices| !indices.is_empty())
    }
}

/// `Player_ID` gives `playerid`; `X/cm`, `x (m)` and `x [m]` give `x`.
fn name_key(name: &str) -> String {
    let without_unit = name.split(['/', '(', '[']).next().unwrap_or(name);
    without_unit.to_lowercase().replace(['_', '.', ' ', '#'], "")
}

fn list(items: impl Iterator<Item = String>) -> String {
    const MAX_ITEMS: usize = 20;
    let mut items: Vec<String> = items.take(MAX_ITEMS + 1).collect();
    if let Some(extra) = items.get_mut(MAX_ITEMS) {
        *extra = "…".to_owned();
    }
    items.join(", ")
}
