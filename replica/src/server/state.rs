//! The server's data, and how one is made.

use worldcell::{Curve, CurveId, EntityId, WitnessId, World};

use super::connection::Connections;
use super::gaits::Gaits;
use super::pace::estimates;
use super::rows::Rows;
use crate::error::{Error, Result};
use crate::schema::Schema;

/// Replicates the entities of one [`World`] to its witnesses' clients.
///
/// The world stays the host's, and keeps the positions: move, despawn and set rules through it as
/// ever. Pass the same world to every call.
///
/// ```
/// use std::time::Duration;
/// use worldcell::{Config, TickOutput, Witness, World};
/// use worldcell_replica::{Client, Field, Schema, Server, replicated};
///
/// replicated! {
///     struct Door {
///         at: [f32; 2] = Field::position(0.01),
///         is_open: bool = Field::bool(),
///     }
/// }
/// let schema = Schema::new().with::<Door>()?;
/// let mut world = World::new(Config::new())?;
/// let mut server = Server::new(&schema, &mut world)?;
/// server.spawn(&mut world, 7, &Door { at: [3.0, 4.0], is_open: true })?;
/// let camera = world.spawn(worldcell::Entity::at(0.0, 0.0))?;
/// let witness = server.connect(&mut world, Witness::on(camera))?;
///
/// let mut client = Client::new(&schema);
/// server.tick(&mut world, Duration::ZERO, &mut TickOutput::new())?;
/// for datagram in server.datagrams() {
///     client.receive(datagram.bytes())?;
/// }
/// server.receive(&mut world, witness, client.acknowledgement())?;
/// assert!(client.entity(7).unwrap().get::<Door>().unwrap().is_open);
/// # Ok::<(), worldcell_replica::Error>(())
/// ```
#[derive(Debug)]
pub struct Server {
    pub(super) schema: Schema,
    /// By kind; `None` for one without a position.
    pub(super) curves: Vec<Option<CurveId>>,
    pub(super) largest_estimate: u32,
    pub(super) rows: Rows,
    pub(super) gaits: Gaits,
    /// The number of the next `encode`, and the world's tick in the last.
    pub(super) round: u64,
    pub(super) encoded_tick: u64,
    pub(super) connections: Connections,
    pub(super) refusals: Vec<(WitnessId, Error)>,
    /// In a cell, the entities whose ghosts' payloads are out of date.
    pub(super) unpublished: Option<Vec<EntityId>>,
    /// The first error in a callback of a host, for the next `commit_cell` to give.
    pub(super) host_error: Option<Error>,
    pub(super) codes: Vec<u64>,
    pub(super) image: Vec<u8>,
    pub(super) payload: Vec<u8>,
}

impl Server {
    /// A server for this world. It gives the world a curve named `replica:KIND` for each kind with
    /// a position, which ranks by the client's error, unless the world has one of that name.
    ///
    /// # Errors
    ///
    /// If the world has no room for the curves.
    pub fn new(schema: &Schema, world: &mut World) -> Result<Self> {
        let mut curves = Vec::new();
        for layout in schema.layouts.iter() {
            let (name, grid) = (format!("replica:{}", layout.name), layout.grid);
            curves.push(match world.curve_by_name(&name) {
                None if grid.axes > 0 => {
                    let curve =
                        Curve::default().by_error(grid.precision, grid.extrapolation_ticks)?;
                    Some(world.add_curve(&name, curve)?)
                }
                curve => curve,
            });
        }
        Ok(Self {
            schema: schema.clone(),
            curves,
            largest_estimate: schema
                .layouts
                .iter()
                .map(|layout| estimates(layout, 0).1)
                .max()
                .unwrap_or(8),
            rows: Rows::default(),
            gaits: Gaits::default(),
            round: 1,
            encoded_tick: 0,
            connections: Connections::default(),
            refusals: Vec::new(),
            unpublished: None,
            host_error: None,
            codes: Vec::new(),
            image: Vec::new(),
            payload: Vec::new(),
        })
    }
}
