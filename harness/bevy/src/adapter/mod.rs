//! An `App` that advances only when the harness says so.

mod advice;
mod changes;
pub(crate) mod fixed;
mod gaps;
#[cfg(feature = "ggrs")]
pub(crate) mod ggrs;
mod idle;
mod leftovers;
mod loading;
mod order;
#[cfg(feature = "ggrs")]
mod peer;
#[cfg(feature = "ggrs")]
mod rehearsal;
mod shuffle;
mod suspects;
mod vault;
mod watched;

use std::time::Duration;

use bevy::ecs::change_detection::Tick;
use bevy::ecs::schedule::{InternedScheduleLabel, SingleThreadedExecutor};
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use serde::Serialize;

use self::advice::Disturbance;
use self::changes::Journal;
use self::gaps::Gaps;
use self::idle::Idle;
use self::leftovers::Leftovers;
use self::shuffle::Shuffler;
use self::suspects::Suspects;
use crate::state::{self, Names, Netcode, Shown};

/// It keeps step with no usual rate of ticks.
const FRAME: Duration = Duration::from_millis(7);

struct Harness {
    app: App,
    gaps: Gaps,
    idle: Option<Idle>,
    shuffler: Option<Shuffler>,
    leftovers: Option<Leftovers>,
}

impl Harness {
    /// Brings a game that is built to tick 0. `rules` are the schedules with the systems of its tick.
    fn start(
        mut app: App,
        rules: &[InternedScheduleLabel],
        netcode: fn(&mut World) -> Option<Netcode>,
    ) -> Self {
        app.init_resource::<Names>()
            .init_resource::<Journal>()
            .init_resource::<Suspects>();
        app.insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
        loading::finish(&mut app);

        let world = app.world_mut();
        let netcode = netcode(world);
        let shown = Shown::of(world, netcode);
        world.insert_resource(shown);
        for (_, schedule) in world.resource_mut::<Schedules>().iter_mut() {
            // Threads would pick an order by chance. Here the self-check picks it, and can say
            // which it was.
            schedule.set_executor(SingleThreadedExecutor::new());
            schedule.add_build_pass(order::OtherOrder);
            watched::wrap_systems(schedule);
        }
        let (idle, shuffler) = (Idle::new(world, rules), Shuffler::start(world));
        loading::settle(&mut app);
        state::name_entities(app.world_mut());
        Self {
            gaps: Gaps::start(app.world()),
            idle: Some(idle),
            shuffler,
            leftovers: Leftovers::start(app.world()),
            app,
        }
    }

    /// All that it has changed is newer than the result.
    fn tick(&mut self, advance: impl FnOnce(&mut World)) -> Tick {
        let world = self.app.world_mut();
        self.shuffler.iter_mut().for_each(|it| it.shuffle(world));
        let began = Journal::begin(world);
        advance(world);
        state::name_entities(world);
        self.gaps.after_tick(world, began);
        self.idle = self.idle.take().and_then(|it| it.after_tick(world, began));
        if let Some(leftovers) = &mut self.leftovers {
            leftovers.note_writers(world, began);
        }
        if world.resource::<Journal>().is_predicting {
            Suspects::after_prediction(world, began);
        }
        began
    }

    fn frame(&mut self) {
        if let Some(leftovers) = &mut self.leftovers {
            leftovers.remember(self.app.world_mut(), Disturbance::Frame);
        }
        let began = Journal::begin(self.app.world_mut());
        self.app.update();
        if let Some(leftovers) = &mut self.leftovers {
            leftovers.note_writers(self.app.world(), began);
            leftovers.restore(self.app.world_mut(), |_, _| None);
        }
    }

    fn state(&mut self) -> impl Serialize + '_ {
        state::name_entities(self.app.world_mut());
        state::view(self.app.world())
    }
}

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }
}
