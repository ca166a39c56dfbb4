//! Reading a viewpoint back, as release 0.2 offers it.

use worldcell::Viewpoint;

#[test]
fn a_viewpoint_shows_its_settings() {
    let scope = Viewpoint::at([1.0, 2.0, 3.0]).radius(50.0).boost(2.0).cone([1.0, 0.0, 0.0], 10.0);
    let Viewpoint { entity, point, radius, boost, cone, cone_hysteresis, .. } = scope;
    assert_eq!((entity, point, radius, boost), (None, [1.0, 2.0, 3.0], 50.0, 2.0));
    assert_eq!((cone, cone_hysteresis), (Some(([1.0, 0.0, 0.0], 10.0)), 5.0));
}
