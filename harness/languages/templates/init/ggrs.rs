//! Puts @NAME@ under `cargo driftless`. The state is all that the game registers for rollback.

use bevy::prelude::*;
use bevy_ggrs::prelude::*;
use driftless_bevy::{Ggrs, GgrsGame};

struct Game;

/// Stands in for your game, so that every command works from the start.
#[derive(Resource, Reflect, Clone, Default)]
struct Ticks(u64);

impl GgrsGame for Game {
    const NAME: &'static str = "@NAME@";
    /// Raise this whenever a released scenario would play out differently.
    const RULES: u32 = 1;
    /// 1. Name the type that your `GgrsPlugin` has here.
    type Config = GgrsConfig<u8>;
    type Setup = ();

    /// 2. Add your game's plugin here, without a window or a network, in place of `Ticks`.
    fn build(app: &mut App, _seed: u64, _setup: ()) -> driftless::Result<()> {
        app.init_resource::<Ticks>().register_type::<Ticks>();
        app.rollback_resource_with_clone::<Ticks>();
        app.add_systems(GgrsSchedule, |mut ticks: ResMut<Ticks>| ticks.0 += 1);
        Ok(())
    }
}

driftless::main!(Ggrs<Game>);
