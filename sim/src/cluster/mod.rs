//! Several real worlds and a coordinator in one process, sharing nothing but protocol messages.

mod host;

use std::fmt;
use std::time::Duration;

pub use host::CellHost;
use rustc_hash::FxHashMap;
use worldcell::handoff::{self, Coordinator, Event, Node, Status};
use worldcell::partition::{Advice, Map, Plan};
use worldcell::{Cell, CellId, EntityId, World};
use worldcell_replica::{Result, Schema, Server};

use crate::feed::{Feed, Worlds};
use crate::frame::Frame;
use crate::scenario::Scenario;

/// How a [`Cluster`] runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClusterSettings {
    /// The cells to start with.
    pub map: Map,
    /// The protocol's settings. The lease must be longer than two ticks.
    pub handoff: handoff::Config,
    /// Balance on ticks `n - 1`, `2n - 1` and so on, counting from 0; or never, if 0. Default 1.
    pub balance_every: u64,
    /// Whether to start and retire cells as the controller advises. Default `false`.
    pub elastic: bool,
    /// The ticks that a chunk takes to load. Default 1.
    pub chunk_load_ticks: u64,
    /// What plays the frames. By default its witnesses are reliable, and it knows no curves.
    pub feed: Feed,
    /// Has each cell replicate its entities as the first kind of this schema. Default: none.
    pub schema: Option<Schema>,
}

impl ClusterSettings {
    /// The default settings for these cells.
    pub fn new(map: Map, handoff: handoff::Config) -> Self {
        Self {
            map,
            handoff,
            balance_every: 1,
            elastic: false,
            chunk_load_ticks: 1,
            feed: Feed::new(&Scenario::default()),
            schema: None,
        }
    }
}

type MakeWorld = dyn FnMut(CellId) -> worldcell::Result<World>;

/// A space on several cells, which exchange messages until quiet between the halves of a tick.
///
/// Nothing fails here, so checkpoints are made and dropped. For lost messages and dying cells,
/// see [`run_faults`](crate::run_faults).
pub struct Cluster {
    settings: ClusterSettings,
    make_world: Box<MakeWorld>,
    coordinator: Coordinator,
    /// By ascending id.
    hosts: Vec<CellHost>,
    /// A frame's index for each key, so that the feed can follow handoffs.
    indices: FxHashMap<u64, u32>,
    plan: Option<Plan>,
    now: Duration,
    tick_number: u64,
    handoffs: u64,
    message: Vec<u8>,
}

impl Cluster {
    /// Starts the cells and lets them join. `make_world` gives each its world, all with the same
    /// settings.
    pub fn new(
        settings: ClusterSettings,
        make_world: impl FnMut(CellId) -> worldcell::Result<World> + 'static,
    ) -> Result<Self> {
        let mut cluster = Self {
            coordinator: Coordinator::new(settings.map.clone(), settings.handoff.clone(), 0)?,
            settings,
            make_world: Box::new(make_world),
            hosts: Vec::new(),
            indices: FxHashMap::default(),
            plan: None,
            now: Duration::ZERO,
            tick_number: 0,
            handoffs: 0,
            message: Vec::new(),
        };
        for id in cluster.settings.map.cells().collect::<Vec<_>>() {
            cluster.start_cell(id)?;
        }
        cluster.exchange()?;
        Ok(cluster)
    }

    fn start_cell(&mut self, id: CellId) -> Result<()> {
        let (mut world, schema) = ((self.make_world)(id)?, self.settings.schema.as_ref());
        let server = schema.map(|schema| Server::new(schema, &mut world)).transpose()?;
        let cell = Cell::new(world, id, self.settings.handoff.clone())?;
        self.hosts.push(CellHost::new(cell, server));
        Ok(())
    }

    /// Starts one more cell, which gains area as the space is balanced. Call it between ticks.
    pub fn add_cell(&mut self) -> Result<CellId> {
        let id = self.coordinator.map().next_cell_id();
        self.start_cell(id)?;
        self.exchange()?;
        Ok(id)
    }

    /// Applies a frame and runs both halves of a tick.
    pub fn tick(&mut self, now: Duration, frame: &Frame) -> Result<()> {
        self.apply(frame)?;
        self.begin_tick(now)?;
        self.finish_tick()
    }

    /// Makes each of a frame's changes in the cell that owns the entity.
    ///
    /// # Panics
    /// If the frame names an index that is not alive.
    pub fn apply(&mut self, frame: &Frame) -> Result<()> {
        for despawn in &frame.despawns {
            self.indices.remove(&despawn.key);
        }
        self.indices.extend(frame.spawns.iter().map(|spawn| (spawn.key, spawn.index)));
        let mut worlds = MappedHosts { map: self.coordinator.map(), hosts: &mut self.hosts };
        self.settings.feed.apply(frame, &mut worlds)
    }

    /// The first half of every cell's tick, a round of balancing if one is due, and all the
    /// messages that follow from them. The cells joined at time zero, so start near it.
    pub fn begin_tick(&mut self, now: Duration) -> Result<()> {
        self.follow_advice()?;
        self.now = now;
        for host in &mut self.hosts {
            host.begin_tick(now, self.tick_number, self.settings.chunk_load_ticks)?;
        }
        self.exchange()?;
        self.coordinator.tick(now)?;
        if (self.tick_number + 1).is_multiple_of(self.settings.balance_every) {
            self.plan = self.coordinator.balance()?.cloned();
        }
        self.exchange()?;
        self.hosts.retain(|host| !matches!(host.cell.status(), Status::Dismissed(_)));
        Ok(())
    }

    fn follow_advice(&mut self) -> Result<()> {
        match self.plan.take().and_then(|plan| plan.advice()).filter(|_| self.settings.elastic) {
            Some(Advice::AddCells(count)) => (0..count).try_for_each(|_| self.add_cell().map(drop)),
            Some(Advice::Retire(cell)) => Ok(self.coordinator.retire_cell(cell)?),
            Some(Advice::CancelRetirement(cell)) => Ok(self.coordinator.cancel_retirement(cell)?),
            _ => Ok(()),
        }
    }

    /// The second half of every cell's tick.
    pub fn finish_tick(&mut self) -> Result<()> {
        self.tick_number += 1;
        self.hosts.iter_mut().try_for_each(CellHost::finish_tick)
    }

    fn exchange(&mut self) -> Result<()> {
        self.hand_off()?;
        while self.deliver_all()? {
            self.hand_off()?;
        }
        while self.coordinator.poll_event().is_some() {}
        Ok(())
    }

    /// Events come first, as an entity that has just arrived may have to go on at once.
    fn hand_off(&mut self) -> Result<()> {
        for host in &mut self.hosts {
            while let Some(event) = host.poll_event()? {
                if let Event::Arrived { entity, key, .. } = event {
                    self.handoffs += 1;
                    if let Some(&index) = self.indices.get(&key) {
                        self.settings.feed.set_place(index, host.id(), entity);
                    }
                }
            }
            host.hand_off()?;
        }
        Ok(())
    }

    /// Lets each node say all that it has to, and tells whether any did. The coordinator is last,
    /// so that cells hand over what a new map calls for before they share ghosts by it.
    fn deliver_all(&mut self) -> Result<bool> {
        let mut has_sent = false;
        for from in 0..=self.hosts.len() {
            while let Some(to) = match self.hosts.get_mut(from) {
                Some(host) => host.cell.poll_transmit(&mut self.message),
                None => self.coordinator.poll_transmit(&mut self.message),
            } {
                has_sent = true;
                match to {
                    Node::Coordinator => {
                        self.coordinator.handle_message(self.now, &self.message)?
                    }
                    Node::Cell(id) => {
                        if let Some(host) = find(&mut self.hosts, id) {
                            host.cell.handle_message(self.now, &self.message)?;
                        }
                    }
                }
            }
        }
        Ok(has_sent)
    }

    /// The cells, by ascending id.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = &CellHost> {
        self.hosts.iter()
    }

    /// One of the cells, for changes that no frame describes.
    pub fn cell_mut(&mut self, id: CellId) -> Option<&mut Cell> {
        find(&mut self.hosts, id).map(|host| &mut host.cell)
    }

    /// The coordinator, for the map and each cell's load and load bounds.
    pub fn coordinator(&self) -> &Coordinator {
        &self.coordinator
    }

    /// The coordinator, to retire cells, move splits and set switches.
    pub fn coordinator_mut(&mut self) -> &mut Coordinator {
        &mut self.coordinator
    }

    /// This tick's plan, if it had a round of balancing.
    pub fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()
    }

    /// The handoffs so far.
    pub fn handoffs(&self) -> u64 {
        self.handoffs
    }

    /// The ghosts in all cells.
    pub fn ghosts(&self) -> usize {
        self.hosts.iter().map(|host| host.cell.stats().ghosts).sum()
    }

    /// The cell that owns the entity that a frame spawned with this key, and its handle there.
    pub fn locate(&self, key: u64) -> Option<(CellId, EntityId)> {
        self.settings.feed.place(*self.indices.get(&key)?)
    }

    /// As [`locate`](Self::locate), to change the entity.
    pub fn owner_mut(&mut self, key: u64) -> Option<(&mut Cell, EntityId)> {
        let (id, entity) = self.locate(key)?;
        Some((self.cell_mut(id)?, entity))
    }

    /// The world that owns the entity with this key, and its server.
    pub(crate) fn host_of(&mut self, key: u64) -> Option<(&mut World, Option<&mut Server>)> {
        let (id, _) = self.locate(key)?;
        Some(find(&mut self.hosts, id)?.parts_mut())
    }
}

fn find(hosts: &mut [CellHost], id: CellId) -> Option<&mut CellHost> {
    let at = hosts.binary_search_by_key(&id, CellHost::id).ok()?;
    Some(&mut hosts[at])
}

/// The hosts, with the map that says where an entity spawns.
struct MappedHosts<'a> {
    map: &'a Map,
    hosts: &'a mut [CellHost],
}

impl Worlds for MappedHosts<'_> {
    fn cell_at(&self, x: f32, y: f32) -> CellId {
        self.map.cell_at(x, y)
    }

    fn host_mut(&mut self, cell: CellId) -> (&mut World, Option<&mut Server>) {
        find(self.hosts, cell).expect("a cell with area or entities has a host").parts_mut()
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster")
            .field("cells", &self.hosts.len())
            .field("tick_number", &self.tick_number)
            .finish_non_exhaustive()
    }
}
