//! The right answers to the game's questions: what is where, who sees it, and why.

use std::collections::BTreeMap;

use worldcell::{EntityId, Explanation, PairVisibility, Reason, Volume, World};

use super::calls::{accepted, is_direction, is_point};
use super::mismatch::{Mismatch, ensure};
use super::op::{Link, Question};
use super::pace;
use super::review::Review;
use super::rule::is_distance;
use super::setup::DETAIL_HYSTERESIS;
use super::truth::{Scene, TrueWitness};
use super::visibility::{
    Point, Subject, Traits, Verdict, family_root, is_in_cone, length_squared, offset, widen,
};

/// `scene` is as of the last tick.
pub(super) fn check_search(
    world: &World,
    scene: &Scene,
    question: Question,
) -> Result<(), Mismatch> {
    let Question { at, radius, cone, count, layers } = question;
    let distance = |to: Point| length_squared(offset(at, to));
    let candidates = || {
        let all = scene.ids.iter().zip(&scene.subjects);
        all.filter(|(_, it)| it.traits.layers & layers != 0).map(|(&id, it)| (id, it.at))
    };
    let mut found = Vec::new();
    let mut check = |is_sound: bool, volume: Volume, holds: &dyn Fn(Point) -> Verdict| {
        if accepted(is_sound, world.find_within(volume, layers, &mut found))?.is_some() {
            found.sort_unstable();
            let is_found = |id: &EntityId| found.binary_search(id).is_ok();
            let wrong = candidates().find(|(id, at)| !holds(*at).allows(is_found(id)));
            let strangers = found.len() - candidates().filter(|(id, _)| is_found(id)).count();
            ensure!(
                wrong.is_none() && strangers == 0,
                "{volume:?} errs on {wrong:?} and {strangers}"
            );
        }
        Ok(())
    };
    let is_near = |to: Point| Verdict::from(distance(to) <= radius * radius);
    let is_sphere = is_point(at) && is_distance(radius);
    check(is_sphere, Volume::sphere(at, radius), &is_near)?;
    let is_cone = is_sphere && is_direction(cone.0) && cone.1 <= 360.0;
    let is_inside = |to: Point| is_near(to).min(is_in_cone(offset(at, to), cone));
    check(is_cone, Volume::cone(at, cone.0, cone.1, radius), &is_inside)?;
    let (min, max) = (at.map(|it| it - radius), at.map(|it| it + radius / 2.0));
    let is_in_box = |to: Point| (0..3).all(|axis| (min[axis]..=max[axis]).contains(&to[axis]));
    check(is_in_box(min), Volume::cuboid(min, max), &|to| is_in_box(to).into())?;

    if accepted(is_point(at), world.find_nearest(at, count, layers, &mut found))?.is_some() {
        let mut distances: BTreeMap<_, _> =
            candidates().map(|(id, to)| (id, distance(to))).collect();
        let mut nearest: Vec<_> = distances.values().copied().collect();
        nearest.sort_by(f32::total_cmp);
        let actual = found.iter().map(|id| distances.remove(id));
        ensure!(
            actual.eq(nearest.into_iter().take(count).map(Some)),
            "the nearest are not {found:?}"
        );
    }
    Ok(())
}

pub(super) fn check_viewers(
    world: &World,
    witnesses: &BTreeMap<u8, TrueWitness>,
    id: EntityId,
) -> Result<(), Mismatch> {
    let viewers = witnesses.values().filter(|witness| witness.view.contains_key(&id));
    let (mut expected, mut found) = (viewers.map(|it| it.id).collect::<Vec<_>>(), Vec::new());
    world.find_viewers(id, &mut found)?;
    expected.sort_unstable();
    found.sort_unstable();
    ensure!(found == expected, "{:?} is seen by {expected:?}, not {found:?}", world.key(id));
    Ok(())
}

/// Checks an eighth of the entities in every other tick. The review has the view after the tick.
pub(super) fn check_explanations(
    world: &World,
    review: &Review,
    witness: &TrueWitness,
) -> Result<(), Mismatch> {
    if review.tick % 2 == 1 {
        return Ok(());
    }
    let (observer, belonging) = (&review.observer, review.observer.belonging());
    for index in (review.tick as usize / 2 % 8..belonging.len()).step_by(8) {
        let (subject, pair) = (&observer.subjects[index], observer.pairs[index]);
        let explained = world.explain(witness.id, review.scene.ids[index])?;
        let Explanation { in_view, reason, delta, detail, .. } = explained;
        let [least, most] = widen(pace::delta(review, witness, index));
        let distance = observer.sight.distance_squared(observer.circle().at, subject.at).sqrt();
        let [finest, _] = review.levels(index, DETAIL_HYSTERESIS);
        let fault = if in_view != pair.in_view || detail.is_some() != in_view {
            "whether it is in view"
        } else if witness.link == Link::Reliable && explained.confirmed != in_view {
            "whether it is confirmed"
        } else if !belonging[index].allows(reason.is_visible())
            || !holds(reason, review, witness, index, &belonging)
        {
            "the reason"
        } else if explained.distance != distance
            || explained.boost != pair.boost
            || explained.curve.0 != review.scene.curve(witness, index).into()
        {
            "a setting"
        } else if !(least..=most).contains(&delta) {
            "the delta"
        } else if detail.is_some_and(|level| level < finest) {
            "the detail level"
        } else if explained.capped && (in_view || observer.sight.max_entities.is_none()) {
            "the cap"
        } else {
            continue;
        };
        return Err(Mismatch(format!(
            "{explained:?} errs on {fault} of {}",
            review.describe(index)
        )));
    }
    Ok(())
}

/// Whether what a reason says of an entity is true.
fn holds(
    reason: Reason,
    review: &Review,
    witness: &TrueWitness,
    index: usize,
    belonging: &[Verdict],
) -> bool {
    let observer = &review.observer;
    let (subject, pair, sight) = (&observer.subjects[index], observer.pairs[index], observer.sight);
    let traits = subject.traits;
    let plain = Subject { traits: Traits { appeal_radius: 0.0, ..traits }, ..*subject };
    let in_circle = |it, in_view| observer.reaches(&observer.circle(), it, in_view) == Verdict::Yes;
    let root = |index| family_root(observer.subjects, index);
    match reason {
        Reason::InRange => in_circle(&plain, false),
        Reason::Appeal => in_circle(subject, false) && !in_circle(&plain, false),
        Reason::WithinHysteresis => {
            pair.in_view && in_circle(subject, true) && !in_circle(subject, false)
        }
        Reason::Viewpoint(index) => witness.viewpoints.get(&index).is_some_and(|placed| {
            observer.reaches(&review.scene.eye(placed), subject, pair.in_view).allows(true)
        }),
        Reason::OutOfRange => observer.has_reason(subject, pair).allows(false),
        Reason::AlwaysVisible => traits.always_visible,
        Reason::Group(group) => (traits.groups & sight.groups) >> group.0 & 1 == 1,
        Reason::AlwaysVisibleToWitness => pair.visibility == PairVisibility::Always,
        Reason::Hidden => pair.visibility == PairVisibility::Hidden,
        Reason::Listed => pair.is_listed == Some(true),
        Reason::Unlisted => pair.is_listed == Some(false),
        Reason::OtherLayer => traits.layers & sight.layers == 0,
        Reason::MissingLayer => traits.required_layers & !sight.layers != 0,
        Reason::ParentUnseen => subject.parent.is_some_and(|it| belonging[it].allows(false)),
        Reason::Own => index == observer.own && sight.sees_own_entity,
        Reason::OwnEntity => index == observer.own && !sight.sees_own_entity,
        Reason::Attached => (0..belonging.len()).any(|it| it != index && root(it) == root(index)),
        _ => false,
    }
}
