//! Who belongs in a view, worked out by testing every entity against every rule.

use worldcell::{EntityId, PairVisibility, Viewpoint};

pub(crate) type Point = [f32; 3];

/// How far rounding may take a cosine, or a ratio of distances, from its true value.
pub(crate) const ROUNDING: f32 = 1e-5;

/// An answer that rounding or a tie may leave open. `min` is "and", and `max` is "or".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Verdict {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl Verdict {
    pub(crate) fn allows(self, actual: bool) -> bool {
        self != Self::from(!actual)
    }
}

/// The settings of an entity that decide who sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Traits {
    pub(crate) layers: u32,
    pub(crate) required_layers: u32,
    pub(crate) always_visible: bool,
    pub(crate) appeal_radius: f32,
    pub(crate) range: Option<f32>,
    /// One a bit.
    pub(crate) groups: u8,
}

impl Default for Traits {
    fn default() -> Self {
        Self {
            layers: 1,
            required_layers: 0,
            always_visible: false,
            appeal_radius: 0.0,
            range: None,
            groups: 0,
        }
    }
}

/// An entity. Entities name each other by their index in one list.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subject {
    pub(crate) at: Point,
    pub(crate) traits: Traits,
    pub(crate) parent: Option<usize>,
    pub(crate) is_attached: bool,
}

/// The settings of a witness that decide what it sees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sight {
    pub(crate) radius: f32,
    pub(crate) hysteresis: f32,
    pub(crate) height_scale: f32,
    pub(crate) layers: u32,
    /// One a bit.
    pub(crate) groups: u8,
    pub(crate) sees_own_entity: bool,
    pub(crate) max_entities: Option<u32>,
}

impl Sight {
    pub(crate) fn new(radius: f32, hysteresis: f32) -> Self {
        Self {
            radius,
            hysteresis,
            height_scale: 1.0,
            layers: u32::MAX,
            groups: 0,
            sees_own_entity: false,
            max_entities: None,
        }
    }

    pub(crate) fn distance_squared(&self, from: Point, to: Point) -> f32 {
        let [dx, dy, dz] = offset(from, to);
        length_squared([dx, dy, self.height_scale * dz])
    }
}

/// A cone's direction, and its whole opening angle in degrees.
pub(crate) type Cone = (Point, f32);

/// A witness's own circle, or one of its viewpoints.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Eye {
    pub(crate) at: Point,
    pub(crate) radius: f32,
    pub(crate) boost: f32,
    pub(crate) cone: Option<Cone>,
    pub(crate) cone_hysteresis: f32,
}

impl Eye {
    pub(crate) fn circle(at: Point, radius: f32) -> Self {
        Self { at, radius, boost: 1.0, cone: None, cone_hysteresis: 5.0 }
    }

    /// The same as a viewpoint, on an entity or else at its own point.
    pub(crate) fn viewpoint(&self, entity: Option<EntityId>) -> Viewpoint {
        let viewpoint = entity.map_or(Viewpoint::at(self.at), Viewpoint::on);
        let viewpoint =
            viewpoint.radius(self.radius).boost(self.boost).cone_hysteresis(self.cone_hysteresis);
        self.cone.map_or(viewpoint, |(direction, degrees)| viewpoint.cone(direction, degrees))
    }
}

/// How one entity stands with one witness.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub(crate) visibility: PairVisibility,
    pub(crate) in_view: bool,
    /// Whether it is in the witness's list, if the host gives one.
    pub(crate) is_listed: Option<bool>,
    pub(crate) boost: f32,
    pub(crate) is_coincident: bool,
}

impl Default for Pair {
    fn default() -> Self {
        let visibility = PairVisibility::Normal;
        Self { visibility, in_view: false, is_listed: None, boost: 1.0, is_coincident: false }
    }
}

/// One witness among the entities.
#[derive(Debug)]
pub(crate) struct Observer<'a> {
    pub(crate) subjects: &'a [Subject],
    pub(crate) own: usize,
    pub(crate) sight: Sight,
    pub(crate) viewpoints: Vec<Eye>,
    /// One for each subject.
    pub(crate) pairs: Vec<Pair>,
}

impl Observer<'_> {
    /// For each subject, whether it is in the view once every enter has been sent.
    pub(crate) fn wanted(&self) -> Vec<Verdict> {
        self.cap(self.belonging())
    }

    /// For each subject, whether it belongs in a view that has no cap.
    pub(crate) fn belonging(&self) -> Vec<Verdict> {
        let all = 0..self.subjects.len();
        let own_reason = |index: usize| {
            let (subject, pair) = (&self.subjects[index], self.pairs[index]);
            match index == self.own {
                true => {
                    (self.sight.sees_own_entity && pair.visibility != PairVisibility::Hidden).into()
                }
                false => self.has_reason(subject, pair),
            }
        };
        let mut reasons: Vec<_> = all.clone().map(own_reason).collect();

        let is_let_in = |&index: &usize| {
            let passes = |it: usize| self.passes(&self.subjects[it].traits, self.pairs[it]);
            carriers(self.subjects, index).all(|it| it == self.own || passes(it))
        };
        let mut by_root = vec![Verdict::No; reasons.len()];
        by_root[family_root(self.subjects, self.own)] = Verdict::Yes;
        for index in all.clone().filter(is_let_in) {
            let family = &mut by_root[family_root(self.subjects, index)];
            *family = reasons[index].max(*family);
        }
        for index in all.clone().filter(is_let_in).filter(|&index| index != self.own) {
            reasons[index] = by_root[family_root(self.subjects, index)];
        }

        let with_parents = |index: usize| {
            let above = lineage(self.subjects, index).skip(1).take_while(|&it| it != self.own);
            above.map(|it| reasons[it]).fold(reasons[index], Verdict::min)
        };
        all.map(with_parents).collect()
    }

    /// Whether it is neither hidden nor filtered out by layers.
    pub(crate) fn passes(&self, traits: &Traits, pair: Pair) -> bool {
        match pair.visibility {
            PairVisibility::Normal => pair.is_listed.is_some() || self.is_in_layers(traits),
            visibility => visibility == PairVisibility::Always,
        }
    }

    fn is_in_layers(&self, traits: &Traits) -> bool {
        traits.layers & self.sight.layers != 0 && traits.required_layers & !self.sight.layers == 0
    }

    /// Whether the subject would be seen if it had no family.
    pub(crate) fn has_reason(&self, subject: &Subject, pair: Pair) -> Verdict {
        if !self.passes(&subject.traits, pair) {
            Verdict::No
        } else if self.is_named(&subject.traits, pair) {
            Verdict::Yes
        } else if pair.is_listed.is_some() {
            Verdict::No
        } else {
            let by_circle = self.reaches(&self.circle(), subject, pair.in_view);
            let by_viewpoints =
                self.viewpoints.iter().map(|it| self.reaches(it, subject, pair.in_view));
            by_viewpoints.fold(by_circle, Verdict::max)
        }
    }

    /// Whether it has a reason that holds at any distance.
    fn is_named(&self, traits: &Traits, pair: Pair) -> bool {
        let is_shown = traits.always_visible || traits.groups & self.sight.groups != 0;
        pair.visibility == PairVisibility::Always || pair.is_listed.unwrap_or(is_shown)
    }

    pub(crate) fn circle(&self) -> Eye {
        Eye::circle(self.subjects[self.own].at, self.sight.radius)
    }

    /// Whether the subject is near enough to an eye, and inside its cone.
    pub(crate) fn reaches(&self, eye: &Eye, subject: &Subject, in_view: bool) -> Verdict {
        let Traits { appeal_radius, range, .. } = subject.traits;
        let (slack, degrees) =
            if in_view { (self.sight.hysteresis, eye.cone_hysteresis) } else { (0.0, 0.0) };
        let reach = (eye.radius + appeal_radius).min(range.unwrap_or(f32::MAX)) + slack;
        match (self.sight.distance_squared(eye.at, subject.at) <= reach * reach, eye.cone) {
            (true, Some((direction, opening))) => {
                is_in_cone(offset(eye.at, subject.at), (direction, opening + 2.0 * degrees))
            }
            (is_near, _) => is_near.into(),
        }
    }

    /// The least and the most that `measure` may come to, at its smallest over the witness's circle
    /// and the viewpoints that see the subject. It takes an eye and the distance from it.
    pub(crate) fn smallest(&self, index: usize, measure: impl Fn(&Eye, f32) -> f32) -> [f32; 2] {
        let (subject, pair) = (&self.subjects[index], self.pairs[index]);
        let of = |eye: &Eye| measure(eye, self.sight.distance_squared(eye.at, subject.at).sqrt());
        let mut bounds = [of(&self.circle()); 2];
        for eye in self.viewpoints.iter().filter(|_| pair.is_listed.is_none()) {
            // Whether a viewpoint sees what is shown regardless of distance or layers is left open.
            let sees = match self.reaches(eye, subject, pair.in_view) {
                Verdict::No if subject.traits.always_visible => Verdict::Maybe,
                Verdict::Yes if !self.is_in_layers(&subject.traits) => Verdict::Maybe,
                sees => sees,
            };
            for (bound, needed) in bounds.iter_mut().zip([Verdict::Maybe, Verdict::Yes]) {
                *bound = if sees >= needed { bound.min(of(eye)) } else { *bound };
            }
        }
        bounds
    }

    /// The least and the most that its distance may count as, for detail, enters and the cap.
    pub(crate) fn nearness(&self, index: usize) -> [f32; 2] {
        match self.pairs[index].is_coincident {
            true => [0.0; 2],
            false => self.smallest(index, |eye, distance| distance / eye.boost),
        }
    }

    /// Keeps the own family, then what is seen at any distance, then the nearest.
    pub(crate) fn cap(&self, mut wanted: Vec<Verdict>) -> Vec<Verdict> {
        let Some(limit) = self.sight.max_entities.map(|limit| limit as usize) else {
            return wanted;
        };
        let own_rank = |index: usize, bound: usize| {
            let (pair, root) = (self.pairs[index], family_root(self.subjects, index));
            let traits = &self.subjects[index].traits;
            let class = match root == family_root(self.subjects, self.own) {
                true => 0,
                false if traits.always_visible || self.is_named(traits, pair) => 1,
                false => 2,
            };
            let distance = widen(self.nearness(index))[bound];
            let slack = if pair.in_view { self.sight.hysteresis } else { 0.0 };
            (class, ((distance - slack).max(0.0).abs() / pair.boost).to_bits())
        };
        // A child ranks no better than its parent.
        let rank = |index: usize, bound: usize| {
            let line = lineage(self.subjects, index).take_while(|&it| wanted[it] != Verdict::No);
            line.map(|it| own_rank(it, bound)).max()
        };
        let ranks: Vec<_> = (0..wanted.len()).map(|it| [rank(it, 0), rank(it, 1)]).collect();
        let sorted = |least: Verdict, bound: usize| {
            let rivals = ranks.iter().zip(&wanted).filter(|&(_, &wanted)| wanted >= least);
            let mut ranks: Vec<_> = rivals.map(|(rank, _)| rank[bound]).collect();
            ranks.sort_unstable();
            ranks
        };
        let (at_best, at_worst) = (sorted(Verdict::Maybe, 0), sorted(Verdict::Yes, 1));
        for (wanted, [best, worst]) in wanted.iter_mut().zip(ranks) {
            if at_worst.partition_point(|&rival| rival < best) >= limit {
                *wanted = Verdict::No;
            } else if at_best.partition_point(|&rival| rival <= worst) > limit {
                *wanted = Verdict::Maybe.min(*wanted);
            }
        }
        wanted
    }
}

/// Makes room in a pair of bounds for rounding.
pub(crate) fn widen([least, most]: [f32; 2]) -> [f32; 2] {
    [least * (1.0 - ROUNDING), most * (1.0 + ROUNDING)]
}

pub(crate) fn offset(from: Point, to: Point) -> Point {
    [to[0] - from[0], to[1] - from[1], to[2] - from[2]]
}

pub(crate) fn length_squared([x, y, z]: Point) -> f32 {
    x * x + y * y + z * z
}

/// The apex itself is inside.
pub(crate) fn is_in_cone(offset: Point, (direction, degrees): Cone) -> Verdict {
    if offset == [0.0; 3] || degrees >= 360.0 {
        return Verdict::Yes;
    }
    let dot =
        |a: Point, b: Point| (0..3).map(|it| f64::from(a[it]) * f64::from(b[it])).sum::<f64>();
    let cosine = dot(offset, direction) / (dot(offset, offset) * dot(direction, direction)).sqrt();
    let inside_by = cosine - libm::cos(f64::from(degrees / 2.0).to_radians());
    match inside_by.abs() < ROUNDING.into() || !length_squared(offset).is_normal() {
        true => Verdict::Maybe,
        false => (inside_by > 0.0).into(),
    }
}

/// A subject, then its parent, and so on up.
pub(crate) fn lineage(subjects: &[Subject], index: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(index), |&index| subjects[index].parent)
}

/// A subject, then what it is attached to, and so on up.
fn carriers(subjects: &[Subject], index: usize) -> impl Iterator<Item = usize> {
    let carrier = |&index: &usize| subjects[index].parent.filter(|_| subjects[index].is_attached);
    std::iter::successors(Some(index), carrier)
}

pub(crate) fn family_root(subjects: &[Subject], index: usize) -> usize {
    carriers(subjects, index).last().unwrap_or(index)
}
