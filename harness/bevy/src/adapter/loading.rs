//! What a game needs before tick 0: Bevy's plugins, its assets, and the frames of its loading screen.
//!
//! The game decides which of Bevy's features are on, and this crate must switch on none. So where a
//! function has `use bevy::*`, that hides the stand-ins in `absent` if Bevy has the real modules.

use std::time::Duration;

use bevy::app::{MainScheduleOrder, PluginsState};
use bevy::prelude::{App, First, Plugin, Resource, TaskPoolOptions, TaskPoolPlugin, World};
use bevy::time::TimePlugin;
use bevy::transform::TransformPlugin;
use driftless::{Error, Result};

#[allow(unused_imports)]
use self::absent::{asset, state};
use super::changes::{self, Journal, Part};

/// A game that never rests has begun by then.
const MAX_FRAMES: usize = 100;
/// A loaded asset's message is read a frame later, and what waits for it may take another.
const QUIET_FRAMES_WITH_ASSETS: usize = 3;

/// Whether an asset was loading when this frame began.
#[derive(Resource, Default)]
struct HasWaited(bool);

/// The app that `build` is given. `assets` is a folder from the workspace's root.
#[allow(unused_imports)]
pub(super) fn new_app(assets: Option<&str>) -> Result<App> {
    use bevy::*;
    let mut app = App::new();
    // Not through `add_plugins`, so that a game can still add it.
    state::app::StatesPlugin.build(&mut app);
    let Some(folder) = assets else {
        return Ok(app);
    };
    let refusal = |why| Error::msg(format!("`ASSETS` is {folder:?}, but {why}"));
    let path = std::env::current_dir().map(|it| it.join(folder)).ok();
    let path = path.filter(|it| it.is_dir());
    let path = path.ok_or_else(|| refusal("there is no such folder in the workspace's root"))?;
    TaskPoolOptions::default().create_default_pools();
    app.add_plugins(asset::AssetPlugin {
        file_path: path.to_string_lossy().into_owned(),
        watch_for_changes_override: Some(false),
        ..Default::default()
    });
    match loads(app.world()) {
        Some(_) => Ok(app),
        None => Err(refusal("Bevy's feature `bevy_asset` is off")),
    }
}

/// Adds the plugins that the game has left out, and finishes all.
pub(super) fn finish(app: &mut App) {
    fn add<P: Plugin + Default>(app: &mut App) {
        if !app.is_plugin_added::<P>() {
            app.add_plugins(P::default());
        }
    }
    add::<TaskPoolPlugin>(app);
    add::<TimePlugin>(app);
    add::<TransformPlugin>(app);
    // A second `StatesPlugin` has listed its schedule again.
    let mut order = app.world_mut().resource_mut::<MainScheduleOrder>();
    order.labels.dedup();
    order.startup_labels.dedup();
    if loads(app.world()).is_some() {
        app.init_resource::<HasWaited>()
            .add_systems(First, wait_for_assets);
    }
    while app.plugins_state() == PluginsState::Adding {
        run_tasks();
    }
    app.finish();
    app.cleanup();
}

/// Runs `Startup` and one frame, and more while assets load or `States` change.
pub(super) fn settle(app: &mut App) {
    let mut quiet = 0;
    for _ in 0..MAX_FRAMES {
        let began = Journal::begin(app.world_mut());
        app.update();
        let world = app.world();
        let has_waited = world.get_resource::<HasWaited>().map(|it| it.0);
        let is_states = |part: Part| changes::is_states(&part.path(world));
        let is_busy = has_waited == Some(true)
            || is_loading(world)
            || !changes::since(world, began, is_states).is_empty();
        quiet = if is_busy { 0 } else { quiet + 1 };
        if quiet == has_waited.map_or(1, |_| QUIET_FRAMES_WITH_ASSETS) {
            return;
        }
    }
}

/// Why an asset has not loaded, if one has failed to.
pub(super) fn failure(world: &World) -> Option<String> {
    let loads = loads(world)?;
    let failures = loads.split(" load_state: Failed(").skip(1);
    let first = failures.filter_map(|it| it.split_once("), dep_load_state"));
    first.min().map(|it| format!("an asset failed: {}", it.0))
}

/// So that each frame finds the same assets on every machine.
#[allow(unused_imports)]
fn wait_for_assets(world: &mut World) {
    use bevy::*;
    // A browser loads nothing while it is kept waiting.
    let has_to = cfg!(not(target_arch = "wasm32")) && is_loading(world);
    world.insert_resource(HasWaited(has_to));
    while has_to && is_loading(world) {
        run_tasks();
        std::thread::sleep(Duration::from_micros(200));
        asset::handle_internal_asset_events(world);
    }
}

fn is_loading(world: &World) -> bool {
    loads(world).is_some_and(|it| it.contains(" load_state: Loading"))
}

/// The server's debug text, which is the only list that it gives of its assets.
#[allow(unused_imports)]
fn loads(world: &World) -> Option<String> {
    use bevy::*;
    let server = world.get_resource::<asset::AssetServer>()?;
    Some(format!("{server:?}"))
}

fn run_tasks() {
    #[cfg(not(target_arch = "wasm32"))]
    bevy::tasks::tick_global_task_pools_on_main_thread();
}

#[allow(dead_code)]
mod absent {
    pub(super) mod asset {
        use bevy::prelude::{App, Plugin, Resource, World};

        #[derive(Resource, Debug)]
        pub(crate) struct AssetServer;

        #[derive(Default)]
        pub(crate) struct AssetPlugin {
            pub(crate) file_path: String,
            pub(crate) watch_for_changes_override: Option<bool>,
            pub(crate) others: (),
        }

        impl Plugin for AssetPlugin {
            fn build(&self, _: &mut App) {}
        }

        pub(crate) fn handle_internal_asset_events(_: &mut World) {}
    }

    pub(super) mod state {
        pub(crate) mod app {
            pub(crate) struct StatesPlugin;

            impl bevy::app::Plugin for StatesPlugin {
                fn build(&self, _: &mut bevy::app::App) {}
            }
        }
    }
}
