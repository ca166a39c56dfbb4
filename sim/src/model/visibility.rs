//! Who belongs in a view, worked out by testing every entity against every rule.

use worldcell::PairVisibility;

pub(crate) type Point = [f32; 3];

/// The settings of an entity that decide who sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Traits {
    pub(crate) layers: u32,
    pub(crate) always_visible: bool,
    pub(crate) appeal_radius: f32,
    /// One a bit.
    pub(crate) groups: u8,
}

impl Default for Traits {
    fn default() -> Self {
        Self { layers: 1, always_visible: false, appeal_radius: 0.0, groups: 0 }
    }
}

/// An entity. Entities name each other by their index in one list.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subject {
    pub(crate) at: Point,
    pub(crate) traits: Traits,
    pub(crate) parent: Option<usize>,
}

/// The settings of a witness that decide what it sees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sight {
    pub(crate) radius: f32,
    pub(crate) hysteresis: f32,
    pub(crate) layers: u32,
    /// One a bit.
    pub(crate) groups: u8,
}

impl Sight {
    pub(crate) fn new(radius: f32, hysteresis: f32) -> Self {
        Self { radius, hysteresis, layers: u32::MAX, groups: 0 }
    }
}

/// How one entity stands with one witness.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pair {
    pub(crate) visibility: PairVisibility,
    pub(crate) in_view: bool,
}

/// One witness among the entities.
#[derive(Debug)]
pub(crate) struct Observer<'a> {
    pub(crate) subjects: &'a [Subject],
    pub(crate) own: usize,
    pub(crate) sight: Sight,
    /// One for each subject.
    pub(crate) pairs: Vec<Pair>,
}

impl Observer<'_> {
    /// For each subject, whether it belongs in the view.
    pub(crate) fn wanted(&self) -> Vec<bool> {
        let has_reason = |index: usize| self.has_reason(&self.subjects[index], self.pairs[index]);
        let wants = |index: usize| {
            let mut chain = lineage(self.subjects, index).take_while(|&it| it != self.own);
            index != self.own && chain.all(has_reason)
        };
        (0..self.subjects.len()).map(wants).collect()
    }

    /// Whether the subject would be seen if it had no family.
    pub(crate) fn has_reason(&self, subject: &Subject, pair: Pair) -> bool {
        let (traits, sight) = (&subject.traits, &self.sight);
        match pair.visibility {
            PairVisibility::Hidden => false,
            PairVisibility::Always => true,
            _ => {
                let slack = if pair.in_view { sight.hysteresis } else { 0.0 };
                let reach = sight.radius + traits.appeal_radius + slack;
                traits.layers & sight.layers != 0
                    && (self.distance_squared(subject) <= reach * reach
                        || traits.always_visible
                        || traits.groups & sight.groups != 0)
            }
        }
    }

    pub(crate) fn distance_squared(&self, subject: &Subject) -> f32 {
        let eye = self.subjects[self.own].at;
        let (dx, dy) = (subject.at[0] - eye[0], subject.at[1] - eye[1]);
        dx * dx + dy * dy
    }
}

/// A subject, then its parent, and so on up.
pub(crate) fn lineage(subjects: &[Subject], index: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(index), |&index| subjects[index].parent)
}
