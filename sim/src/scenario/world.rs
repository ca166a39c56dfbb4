//! The engine's settings that follow from a scenario's.

use worldcell::{Config, Curve, Result, World};

use super::Scenario;
use super::settings::Interest;

impl Scenario {
    /// A world's settings for this scenario's `[interest]`.
    ///
    /// # Errors
    /// If the curve is not a valid one.
    pub fn config(&self) -> Result<Config> {
        let [min, max] = self.interest.curve;
        let Interest { detail_levels, detail_hysteresis, .. } = &self.interest;
        let config = match detail_levels.is_empty() {
            true => Config::new(),
            false => Config::new().detail_levels(detail_levels, *detail_hysteresis),
        };
        Ok(config
            .default_curve(Curve::new(min, max)?)
            .window(self.interest.window)
            .leave_bytes(self.interest.leave_bytes))
    }

    /// An empty world that has this scenario's curves.
    ///
    /// # Errors
    /// If the engine refuses a setting or a curve.
    pub fn world(&self, config: Config) -> Result<World> {
        let mut world = World::new(config)?;
        for named in &self.curves {
            let curve = Curve::new(named.min, named.max)?;
            let curve = named.range.map_or(Ok(curve), |range| curve.range(range))?;
            let curve = named.precision.map_or(Ok(curve), |error| curve.by_error(error, 0))?;
            world.add_curve(&named.name, curve)?;
        }
        Ok(world)
    }
}
