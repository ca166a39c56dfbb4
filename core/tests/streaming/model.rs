//! A naive streamer that works everything out afresh after each call, and checks the real one.
//!
//! Where several requests are equally urgent, it follows the real streamer's choice. The fuzzer
//! shares this file.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use worldcell::Rect;
use worldcell::streaming::ChunkState::{
    Absent, Failed, Loaded, Loading, Queued, Saving, Unloading,
};
use worldcell::streaming::RequestKind::{Load, Save, Unload};
use worldcell::streaming::*;

const CHUNK_SIZE: f32 = 16.0;
const TICK: Duration = Duration::from_millis(100);

/// Small numbers, made from any bytes. Times are in ticks.
#[derive(Clone, Copy, Debug)]
struct Settings {
    load_radius: i32,
    unload_radius: i32,
    prefetch_radius: i32,
    loads: usize,
    unloads: Option<usize>,
    saves: Option<usize>,
    autosave: Option<u32>,
    in_flight: usize,
    unload_delay: u32,
    timeout: u32,
    retry_delay: u32,
}

struct NaiveAnchor {
    id: AnchorId,
    position: (f32, f32),
    previous: Option<(f32, f32)>,
    weight: f32,
    prefetch: bool,
    centre: Chunk,
    heading: (i32, i32),
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    state: ChunkState,
    dirty: bool,
    dirtied_meanwhile: bool,
    kept_meanwhile: bool,
    failures: u32,
    ticket: Option<Ticket>,
    /// Ticks until the back-off, unload delay or timeout ends, and whether they are running yet.
    wait: Option<(u32, bool)>,
    /// The same for a save in place: until it is due, or times out.
    save_wait: Option<(u32, bool)>,
    /// Such a save is in flight. The state here stays `Loaded`.
    saving_in_place: bool,
}

impl Entry {
    fn new(state: ChunkState) -> Self {
        Self {
            state,
            dirty: false,
            dirtied_meanwhile: false,
            kept_meanwhile: false,
            save_wait: None,
            saving_in_place: false,
            failures: 0,
            ticket: None,
            wait: None,
        }
    }

    fn is_due(&self, state: ChunkState) -> bool {
        self.state == state && matches!(self.wait, Some((0, _)))
    }

    fn is_save_due(&self) -> bool {
        !self.saving_in_place && matches!(self.save_wait, Some((0, _)))
    }
}

/// Smaller is more urgent: the band, whether only a region asks, the ring's band and the distance.
type Urgency = (Band, bool, Band, i32);

pub(crate) struct Model {
    real: Streamer,
    settings: Settings,
    now: Duration,
    anchors: Vec<NaiveAnchor>,
    regions: Vec<(RegionId, Rect)>,
    entries: BTreeMap<Chunk, Entry>,
    needed: BTreeMap<Chunk, Urgency>,
    holders: BTreeMap<Chunk, Vec<Holder>>,
    /// Every request so far, and whether its ticket is still good.
    requests: Vec<(Request, bool)>,
    events: Vec<(Chunk, EventKind)>,
    last_was_retry: bool,
}

fn chunk_at((x, y): (f32, f32)) -> Chunk {
    Chunk::new((x / CHUNK_SIZE).floor() as i32, (y / CHUNK_SIZE).floor() as i32)
}

fn square(x: i32, y: i32, radius: i32) -> impl Iterator<Item = Chunk> {
    (-radius..=radius).flat_map(move |i| (-radius..=radius).map(move |j| Chunk::new(x + i, y + j)))
}

impl Model {
    pub(crate) fn new(bytes: [u8; 11]) -> Self {
        let [
            load,
            slack,
            prefetch,
            loads,
            unloads,
            in_flight,
            delay,
            timeout,
            retry,
            saves,
            autosave,
        ] = bytes;
        let settings = Settings {
            load_radius: (load % 3).into(),
            unload_radius: (load % 3 + slack % 3).into(),
            prefetch_radius: (prefetch % 4).into(),
            loads: (1 + loads % 30).into(),
            unloads: (unloads < 170).then_some((unloads % 30).into()),
            saves: (saves < 128).then_some((1 + saves % 4).into()),
            autosave: (autosave < 190).then_some((autosave % 8).into()),
            in_flight: (1 + in_flight % 60).into(),
            unload_delay: (delay % 6).into(),
            timeout: (1 + timeout % 20).into(),
            retry_delay: (retry % 3).into(),
        };
        let mut config = Config::new()
            .chunk_size(CHUNK_SIZE)
            .load_radius(settings.load_radius as u32)
            .unload_radius(settings.unload_radius as u32)
            .prefetch_radius(settings.prefetch_radius as u32)
            .loads_per_tick(settings.loads as u32)
            .loads_in_flight(settings.in_flight as u32)
            .unload_delay(TICK * settings.unload_delay)
            .timeout(TICK * settings.timeout)
            .retry_delay(TICK * settings.retry_delay);
        if let Some(unloads) = settings.unloads {
            config = config.unloads_per_tick(unloads as u32);
        }
        if let Some(saves) = settings.saves {
            config = config.saves_per_tick(saves as u32);
        }
        if let Some(ticks) = settings.autosave {
            config = config.autosave(TICK * ticks);
        }
        Self {
            real: Streamer::new(config).unwrap(),
            settings,
            now: Duration::ZERO,
            anchors: Vec::new(),
            regions: Vec::new(),
            entries: BTreeMap::new(),
            needed: BTreeMap::new(),
            holders: BTreeMap::new(),
            requests: Vec::new(),
            events: Vec::new(),
            last_was_retry: false,
        }
    }

    /// Makes the call that four bytes stand for on both streamers, and compares them.
    pub(crate) fn step(&mut self, [call, which, a, b]: [u8; 4]) {
        let point = (f32::from(a as i8), f32::from(b as i8));
        let which = usize::from(which);
        match call % 32 {
            0..=8 => self.tick((a % 4).into()),
            9..=14 => self.answer_open(which, a),
            15 | 16 if !self.requests.is_empty() => {
                let back = (which + 256 * usize::from(b % 2)) % self.requests.len();
                self.answer(self.requests.len() - 1 - back, a % 2 == 0);
            }
            17 if a < 40 => self.save_all(),
            17 | 18 if !self.entries.is_empty() => {
                (which..=which + usize::from(b % 64)).for_each(|which| self.mark_dirty(which));
            }
            19 | 20 => self.change_region(which, point),
            21 if self.anchors.len() < 5 => self.add_anchor(point),
            call @ 22.. if !self.anchors.is_empty() => {
                self.change_anchor(call, which % self.anchors.len(), point);
            }
            _ => return,
        }
        self.compare(chunk_at(point));
    }

    fn add_anchor(&mut self, position: (f32, f32)) {
        let id = self.real.add_anchor(Anchor::at(position.0, position.1)).unwrap();
        let (centre, heading) = (chunk_at(position), (0, 0));
        let (previous, weight, prefetch) = (None, 1.0, true);
        self.anchors.push(NaiveAnchor {
            id,
            position,
            previous,
            weight,
            prefetch,
            centre,
            heading,
        });
        self.find_claims();
    }

    fn change_anchor(&mut self, call: u8, index: usize, (x, y): (f32, f32)) {
        let anchor = &mut self.anchors[index];
        match call {
            22 => self.real.remove_anchor(self.anchors.remove(index).id),
            23 => {
                (anchor.position, anchor.previous) = ((x, y), None);
                self.real.teleport_anchor(anchor.id, x, y)
            }
            24 => {
                (anchor.weight, anchor.centre) = (x.abs() % 7.0 / 2.0, chunk_at(anchor.position));
                self.real.set_anchor_weight(anchor.id, anchor.weight)
            }
            25 => {
                anchor.prefetch = x > -64.0;
                self.real.set_anchor_prefetch(anchor.id, anchor.prefetch)
            }
            _ => {
                let step = |from: f32, by: f32| (from + (by / 8.0).trunc()).clamp(-128.0, 128.0);
                anchor.position = (step(anchor.position.0, x), step(anchor.position.1, y));
                self.real.move_anchor(anchor.id, anchor.position.0, anchor.position.1)
            }
        }
        .unwrap();
        self.find_claims();
    }

    fn change_region(&mut self, which: usize, (x, y): (f32, f32)) {
        let rect = Rect::new(x, y, x + (which / 4 % 8 * 12) as f32, y + (which / 32 * 12) as f32);
        match self.regions.get_mut(which % 2) {
            None => self.regions.push((self.real.add_region(rect).unwrap(), rect)),
            Some(_) if which % 4 >= 2 => {
                self.real.remove_region(self.regions.remove(which % 2).0).unwrap();
            }
            Some(region) => {
                region.1 = rect;
                self.real.set_region(region.0, rect).unwrap();
            }
        }
        self.find_claims();
    }

    fn mark_dirty(&mut self, which: usize) {
        let (index, autosave_wait) = (which % self.entries.len(), self.autosave_wait());
        let (&chunk, entry) = self.entries.iter_mut().nth(index).unwrap();
        let is_loaded = matches!(entry.state, Loaded | Saving);
        assert_eq!(self.real.mark_dirty(chunk).is_ok(), is_loaded);
        if is_loaded && !entry.dirty {
            entry.save_wait = autosave_wait;
        }
        entry.dirty |= is_loaded;
        entry.dirtied_meanwhile |= is_loaded;
    }

    fn autosave_wait(&self) -> Option<(u32, bool)> {
        self.settings.autosave.map(|ticks| (ticks, false))
    }

    fn count(&self, test: impl Fn(&Entry) -> bool) -> usize {
        self.entries.values().filter(|entry| test(entry)).count()
    }

    fn save_all(&mut self) {
        let mut output = Output::new();
        self.real.save_all(&mut output);
        let is_unsaved = |entry: &Entry| entry.dirty && entry.ticket.is_none();
        for &request in output.requests() {
            assert!(is_unsaved(&self.entries[&request.chunk()]), "{request:?}");
            self.start_in_place(request);
        }
        assert_eq!(self.count(is_unsaved), 0);
    }

    fn find_claims(&mut self) {
        let Settings { load_radius, unload_radius, prefetch_radius, .. } = self.settings;
        self.needed.clear();
        self.holders.clear();
        let mut need = |chunk, urgency: Urgency| {
            let best = self.needed.entry(chunk).or_insert(urgency);
            *best = urgency.min(*best);
        };
        for &NaiveAnchor { id, weight, centre: Chunk { x, y }, heading, .. } in &self.anchors {
            let wanted = (load_radius as f32 * weight).ceil() as i32;
            let kept_radius = unload_radius.max(wanted + unload_radius - load_radius);
            let mut kept: BTreeSet<_> = square(x, y, kept_radius).collect();
            for shift in 0..=prefetch_radius {
                for chunk in square(x + shift * heading.0, y + shift * heading.1, wanted) {
                    let (dx, dy) = (chunk.x - x, chunk.y - y);
                    let ring = match dx.abs().max(dy.abs()) {
                        0 => Band::Immediate,
                        1 => Band::High,
                        2..=4 => Band::Normal,
                        _ => Band::Low,
                    };
                    let band = if shift == 0 { ring } else { Band::Prefetch };
                    need(chunk, (band, false, ring, dx * dx + dy * dy));
                    kept.insert(chunk);
                }
            }
            for chunk in kept {
                self.holders.entry(chunk).or_default().push(Holder::Anchor(id));
            }
        }
        for &(id, rect) in self.regions.iter().filter(|(_, rect)| rect.area() > 0.0) {
            let first = chunk_at((rect.min_x, rect.min_y));
            let last = chunk_at((rect.max_x - 0.5, rect.max_y - 0.5));
            for x in first.x..=last.x {
                for chunk in (first.y..=last.y).map(|y| Chunk::new(x, y)) {
                    need(chunk, (Band::Normal, true, Band::Normal, 0));
                    self.holders.entry(chunk).or_default().push(Holder::Region(id));
                }
            }
        }
        self.apply_claims();
    }

    fn apply_claims(&mut self) {
        for &chunk in self.needed.keys() {
            self.entries.entry(chunk).or_insert(Entry::new(Queued));
        }
        self.entries.retain(|chunk, entry| {
            let kept = self.holders.contains_key(chunk);
            entry.kept_meanwhile |= kept;
            if entry.state == Loaded {
                let delay = (self.settings.unload_delay, false);
                entry.wait = (!kept).then(|| entry.wait.unwrap_or(delay));
            }
            !matches!(entry.state, Queued | Failed) || self.needed.contains_key(chunk)
        });
    }

    /// Answers the oldest open requests, failing some.
    fn answer_open(&mut self, count: usize, failures: u8) {
        let open = (0..self.requests.len()).filter(|&index| self.requests[index].1);
        for index in open.take(count).collect::<Vec<_>>() {
            self.answer(index, (index + usize::from(failures)) % 256 > 40);
        }
    }

    fn answer(&mut self, index: usize, done: bool) {
        let (request, is_good) = self.requests[index];
        self.requests[index].1 = false;
        let chunk = request.chunk();
        let entry = self.entries.get(&chunk).copied().unwrap_or(Entry::new(Absent));
        let is_late_load = done && matches!(entry.state, Absent | Queued | Failed | Loading);
        let counts = is_good && (entry.ticket == Some(request.ticket()) || is_late_load);
        let completion = if done { request.done() } else { request.failed() };
        assert_eq!(self.real.complete(completion), counts, "{request:?} for {entry:?}");
        match (counts, done, request.kind()) {
            (false, ..) => return,
            (_, false, kind) => self.fail(chunk, EventKind::Failed(kind)),
            (_, _, Load) => {
                self.events.push((chunk, EventKind::Loaded));
                self.entries.insert(chunk, Entry::new(Loaded));
            }
            (_, _, Save) => {
                let dirty = entry.dirtied_meanwhile;
                let wait = (!dirty && !entry.kept_meanwhile).then_some((0, true));
                let wait = if entry.saving_in_place { entry.wait } else { wait };
                let save_wait = self.autosave_wait().filter(|_| dirty);
                self.entries.insert(chunk, Entry { dirty, wait, save_wait, ..Entry::new(Loaded) });
            }
            _ => self.unloaded(chunk),
        }
        self.apply_claims();
    }

    fn unloaded(&mut self, chunk: Chunk) {
        self.events.push((chunk, EventKind::Unloaded));
        self.entries.remove(&chunk);
    }

    fn fail(&mut self, chunk: Chunk, event: EventKind) {
        self.events.push((chunk, event));
        let autosave_wait = self.autosave_wait();
        let entry = self.entries.get_mut(&chunk).unwrap();
        let back_off = (self.settings.retry_delay << entry.failures.min(7), false);
        if std::mem::take(&mut entry.saving_in_place) {
            entry.save_wait = Some(back_off);
        } else {
            entry.state = if entry.state == Loading { Failed } else { Loaded };
            entry.wait = (entry.state == Failed || !entry.kept_meanwhile).then_some(back_off);
            entry.save_wait = autosave_wait.filter(|_| entry.dirty);
        }
        entry.failures += 1;
        entry.ticket = None;
    }

    fn tick(&mut self, ticks: u32) {
        self.now += TICK * ticks;
        let mut output = Output::new();
        self.real.tick(self.now, &mut output).unwrap();
        self.follow_anchors(ticks);
        let is_over = |wait| wait == Some((0, true));
        let unloads = self.count(|entry| entry.state == Loaded && is_over(entry.wait));
        let saves = self.count(|entry| !entry.saving_in_place && is_over(entry.save_wait));
        self.pass_time(ticks);

        let mut requests = output.requests().iter().copied();
        self.check_loads(&mut requests);
        self.check_unloads(self.rate(self.settings.unloads, unloads), &mut requests);
        self.check_autosaves(self.rate(self.settings.saves, saves), &mut requests);
        assert_eq!(requests.next(), None);
        let Stats { unload_backlog, save_backlog, .. } = self.real.stats();
        assert_eq!(unload_backlog, self.count(|entry| entry.is_due(Loaded)));
        assert_eq!(save_backlog, self.count(Entry::is_save_due));

        let mut events: Vec<_> = output.events().iter().map(|e| (e.chunk(), e.kind())).collect();
        events.sort_by_key(|event| event.0);
        self.events.sort_by_key(|event| event.0);
        assert_eq!(events, std::mem::take(&mut self.events));
        for entry in self.entries.values_mut() {
            entry.wait = entry.wait.map(|(left, _)| (left, true));
            entry.save_wait = entry.save_wait.map(|(left, _)| (left, true));
        }
    }

    fn follow_anchors(&mut self, ticks: u32) {
        for anchor in &mut self.anchors {
            let (x, y) = anchor.position;
            anchor.centre = chunk_at(anchor.position);
            if ticks > 0 || anchor.previous.is_none() {
                let (from_x, from_y) = anchor.previous.replace((x, y)).unwrap_or((x, y));
                let (dx, dy) = (f64::from(x - from_x), f64::from(y - from_y));
                let angle = ((dy.atan2(dx).to_degrees() / 45.0).round() * 45.0).to_radians();
                let heading = (angle.cos().round() as i32, angle.sin().round() as i32);
                // The default prefetch speed is one unit a tick.
                anchor.heading = if dx.hypot(dy) >= ticks.max(1).into() { heading } else { (0, 0) };
            }
            if !anchor.prefetch {
                anchor.heading = (0, 0);
            }
        }
        self.find_claims();
    }

    fn pass_time(&mut self, ticks: u32) {
        for entry in self.entries.values_mut() {
            for wait in [&mut entry.wait, &mut entry.save_wait] {
                if let Some((left, true)) = wait {
                    *left = left.saturating_sub(ticks);
                }
            }
        }
        for (chunk, entry) in self.entries.clone() {
            let is_overdue = entry.saving_in_place && matches!(entry.save_wait, Some((0, _)));
            if entry.is_due(Loading) {
                self.fail(chunk, EventKind::TimedOut(Load));
                continue;
            } else if entry.is_due(Saving) || is_overdue {
                self.fail(chunk, EventKind::TimedOut(Save));
            } else if entry.is_due(Unloading) {
                self.events.push((chunk, EventKind::TimedOut(Unload)));
                self.unloaded(chunk);
            } else {
                continue;
            }
            self.requests.iter_mut().rfind(|r| Some(r.0.ticket()) == entry.ticket).unwrap().1 =
                false;
        }
        self.apply_claims();
    }

    fn check_loads(&mut self, requests: &mut impl Iterator<Item = Request>) {
        let loading = self.entries.values().filter(|entry| entry.state == Loading).count();
        for _ in 0..self.settings.loads.min(self.settings.in_flight - loading) {
            let queued = self.entries.iter().filter(|(_, entry)| entry.state == Queued);
            let best = queued.map(|(chunk, _)| self.needed[chunk]).min();
            self.last_was_retry = self.entries.values().any(|entry| entry.is_due(Failed))
                && best.is_none_or(|best| !self.last_was_retry && best.0 != Band::Immediate);
            if best.is_none() && !self.last_was_retry {
                break;
            }
            let request = requests.next().expect("a load");
            let entry = self.entries[&request.chunk()];
            assert_eq!(request.kind(), Load);
            if self.last_was_retry {
                assert!(entry.is_due(Failed), "{request:?} for {entry:?}");
            } else {
                assert_eq!((entry.state, Some(self.needed[&request.chunk()])), (Queued, best));
                assert_eq!(request.band(), best.map(|best| best.0));
            }
            self.start(request, Loading);
        }
    }

    fn rate(&self, setting: Option<usize>, backlog: usize) -> usize {
        setting.unwrap_or(backlog.clamp(1, 4 * self.settings.loads))
    }

    fn check_unloads(&mut self, rate: usize, requests: &mut impl Iterator<Item = Request>) {
        let can_start = |entry: &Entry| entry.is_due(Loaded) && !entry.saving_in_place;
        for _ in 0..rate.min(self.count(can_start)) {
            let request = requests.next().expect("a save or an unload");
            let entry = self.entries[&request.chunk()];
            assert!(can_start(&entry), "{request:?} for {entry:?}");
            assert_eq!(request.kind(), if entry.dirty { Save } else { Unload });
            self.start(request, if entry.dirty { Saving } else { Unloading });
        }
    }

    fn check_autosaves(&mut self, rate: usize, requests: &mut impl Iterator<Item = Request>) {
        let due = self.count(Entry::is_save_due);
        let room = self.settings.in_flight.saturating_sub(self.count(|it| it.saving_in_place));
        for _ in 0..rate.min(due).min(room) {
            let request = requests.next().expect("an autosave");
            assert!(self.entries[&request.chunk()].is_save_due(), "{request:?}");
            self.start_in_place(request);
        }
    }

    fn start_in_place(&mut self, request: Request) {
        assert_eq!(request.kind(), Save);
        let entry = self.entries.get_mut(&request.chunk()).unwrap();
        (entry.saving_in_place, entry.dirtied_meanwhile) = (true, false);
        entry.ticket = Some(request.ticket());
        entry.save_wait = Some((self.settings.timeout, false));
        self.requests.push((request, true));
    }

    fn start(&mut self, request: Request, state: ChunkState) {
        let entry = self.entries.get_mut(&request.chunk()).unwrap();
        let (ticket, wait) = (Some(request.ticket()), Some((self.settings.timeout, true)));
        let Entry { dirty, failures, .. } = *entry;
        *entry = Entry { dirty, failures, ticket, wait, ..Entry::new(state) };
        self.requests.push((request, true));
    }

    fn compare(&self, probe: Chunk) {
        assert_eq!(self.real.chunks().count(), self.entries.len());
        for (&chunk, entry) in &self.entries {
            let real = (self.real.state(chunk), self.real.is_dirty(chunk));
            let state = if entry.saving_in_place { Saving } else { entry.state };
            assert_eq!(real, (state, entry.dirty), "{chunk:?}");
        }
        assert_eq!(self.real.stats().dirty, self.count(|entry| entry.dirty));
        let loaded = self.entries.values().filter(|entry| matches!(entry.state, Loaded | Saving));
        assert_eq!(self.real.loaded_count(), loaded.count());

        let holders = self.holders.get(&probe).map_or(&[][..], Vec::as_slice);
        assert_eq!(self.real.holders(probe).count(), holders.len());
        assert!(self.real.holders(probe).all(|holder| holders.contains(&holder)));
        let is_queued = self.real.state(probe) == Queued;
        assert_eq!(self.real.band(probe), is_queued.then(|| self.needed[&probe].0));

        let pages = self.entries.keys().chain(self.holders.keys()).map(|c| (c.x >> 3, c.y >> 3));
        assert_eq!(self.real.stats().tracked, pages.collect::<BTreeSet<_>>().len() * 64);
    }
}
