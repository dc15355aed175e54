//! An `App` that advances only when the harness says so.

mod advice;
mod changes;
pub(crate) mod fixed;
#[cfg(feature = "ggrs")]
pub(crate) mod ggrs;
mod order;
mod shuffle;
mod watched;

use std::time::Duration;

use bevy::app::PluginsState;
use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::prelude::*;
use bevy::time::{TimePlugin, TimeUpdateStrategy};
use serde::Serialize;

use self::changes::Changes;
use self::shuffle::Shuffler;
use crate::state::{self, Names, Netcode, Shown};

/// It keeps step with no usual rate of ticks.
const FRAME: Duration = Duration::from_millis(7);

struct Harness {
    app: App,
    shuffler: Option<Shuffler>,
}

impl Harness {
    /// Finishes the game's plugins, and runs `Startup` and one frame.
    fn start(mut app: App, netcode: fn(&mut World) -> Option<Netcode>) -> Self {
        if !app.is_plugin_added::<TaskPoolPlugin>() {
            app.add_plugins(TaskPoolPlugin::default());
        }
        if !app.is_plugin_added::<TimePlugin>() {
            app.add_plugins(TimePlugin);
        }
        app.insert_resource(TimeUpdateStrategy::ManualDuration(FRAME))
            .init_resource::<Names>()
            .init_resource::<Changes>();
        while app.plugins_state() == PluginsState::Adding {
            #[cfg(not(target_arch = "wasm32"))]
            bevy::tasks::tick_global_task_pools_on_main_thread();
        }
        app.finish();
        app.cleanup();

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
        let shuffler = Shuffler::start(world);
        app.update();
        changes::list_unreflected(app.world_mut());
        state::name_entities(app.world_mut());
        Self { app, shuffler }
    }

    fn tick(&mut self, advance: impl FnOnce(&mut World)) {
        let world = self.app.world_mut();
        self.shuffler.iter_mut().for_each(|it| it.shuffle(world));
        changes::during(world, advance);
        state::name_entities(world);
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
