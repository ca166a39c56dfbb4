//! What one witness sees, in the conventional design for a real game's world.

use worldcell_sim::View;

use super::entities::Curves;
use super::game_entities::{Class, Entity, GameEntities, NONE};

const CONE_HYSTERESIS_DEGREES: f64 = 5.0;

pub struct Sight {
    index: u32,
    own: Entity,
    view: View,
    height_scale: f32,
    cone: Option<Cone>,
}

#[derive(Clone, Copy)]
struct Cone {
    direction: [f32; 2],
    radius: f32,
    /// Of half the opening angle.
    sin: f32,
    cos_to_enter: f32,
    cos_to_stay: f32,
}

impl Sight {
    pub fn new(entities: &GameEntities, index: u32, view: View) -> Self {
        let (own, scenario) = (entities.all[index as usize], &entities.scenario);
        let group = &scenario.groups[usize::from(own.group)];
        let cone = group.cone.or(scenario.interest.cone).map(|[degrees, radius]| {
            let [dx, dy] = entities.facings[index as usize].map(f64::from);
            let half = f64::from(degrees) / 2.0;
            Cone {
                direction: [dx, dy].map(|part| (part / (dx * dx + dy * dy).sqrt()) as f32),
                radius,
                sin: half.to_radians().sin() as f32,
                cos_to_enter: half.to_radians().cos() as f32,
                cos_to_stay: (half + CONE_HYSTERESIS_DEGREES).to_radians().cos() as f32,
            }
        });
        Self { index, own, view, height_scale: scenario.height_scale_of(group), cone }
    }

    pub fn distance_squared(&self, to: [f32; 3]) -> f32 {
        let [dx, dy, dz] = self.offset(to);
        (dx * dx + dy * dy) + (self.height_scale * dz) * (self.height_scale * dz)
    }

    /// Whether an entity that is in view stays there.
    pub fn keeps(&self, entities: &GameEntities, entity: &Entity) -> bool {
        let family = || entities.family(entity.family).iter().map(|&at| &entities.all[at as usize]);
        self.has_reason_to_keep(entities, entity)
            || (entity.family != NONE
                && (entity.family == self.own.family
                    || family().any(|member| self.has_reason_to_keep(entities, member))))
    }

    /// The smallest delta that the circle or the cone gives.
    pub fn delta(&self, curves: &Curves, entities: &GameEntities, entity: &Entity) -> f32 {
        let (class, squared) = (class_of(entities, entity), self.distance_squared(entity.at));
        let cone = self.cone.filter(|cone| self.cone_keeps(cone, class, entity.at, squared));
        let radius = cone.map_or(self.view.radius, |cone| cone.radius.max(self.view.radius));
        curves.delta(entity.curve, squared, radius)
    }

    /// Visits each unmarked entity that has a reason to enter.
    pub fn find(
        &self,
        entities: &GameEntities,
        marks: &mut [u32],
        mark: u32,
        mut visit: impl FnMut(&mut [u32], u32),
    ) {
        let from = self.own.ground();
        for class in &entities.classes {
            let reach = class.reach(self.view.radius);
            class.grid.around(from, reach, |index, at| {
                if self.distance_squared(at) <= reach * reach && marks[index as usize] != mark {
                    visit(marks, index);
                }
            });
            let Some(cone) = self.cone.filter(|cone| class.reach(cone.radius) > reach) else {
                continue;
            };
            // The box round the cone's axis, widened by its opening.
            let reach = class.reach(cone.radius);
            let tip = [0, 1].map(|axis| from[axis] + cone.direction[axis] * reach);
            let low = [0, 1].map(|axis| from[axis].min(tip[axis]) - cone.sin * reach);
            let high = [0, 1].map(|axis| from[axis].max(tip[axis]) + cone.sin * reach);
            class.grid.within(low, high, |index, at| {
                if self.distance_squared(at) <= reach * reach
                    && marks[index as usize] != mark
                    && self.is_ahead(&cone, at, cone.cos_to_enter)
                {
                    visit(marks, index);
                }
            });
        }
        let party = &entities.parties[usize::from(self.own.party)];
        for &index in party.iter().chain(entities.family_of(&self.index)) {
            if marks[index as usize] != mark {
                visit(marks, index);
            }
        }
    }

    fn has_reason_to_keep(&self, entities: &GameEntities, entity: &Entity) -> bool {
        let (class, squared) = (class_of(entities, entity), self.distance_squared(entity.at));
        let reach = class.reach(self.view.radius) + self.view.hysteresis;
        squared <= reach * reach
            || (entity.party != NONE && entity.party == self.own.party)
            || self.cone.is_some_and(|cone| self.cone_keeps(&cone, class, entity.at, squared))
    }

    fn cone_keeps(&self, cone: &Cone, class: &Class, at: [f32; 3], squared: f32) -> bool {
        let reach = class.reach(cone.radius) + self.view.hysteresis;
        squared <= reach * reach && self.is_ahead(cone, at, cone.cos_to_stay)
    }

    fn is_ahead(&self, cone: &Cone, at: [f32; 3], cos: f32) -> bool {
        let ([dx, dy, dz], [ux, uy]) = (self.offset(at), cone.direction);
        dx * ux + dy * uy >= cos * ((dx * dx + dy * dy) + dz * dz).sqrt()
    }

    fn offset(&self, to: [f32; 3]) -> [f32; 3] {
        [0, 1, 2].map(|axis| to[axis] - self.own.at[axis])
    }
}

fn class_of<'a>(entities: &'a GameEntities, entity: &Entity) -> &'a Class {
    &entities.classes[usize::from(entity.class)]
}
