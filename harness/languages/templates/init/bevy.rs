//! Puts @NAME@ under `cargo driftless`. The state is all that the game shows with `app.show::<T>()`.

use bevy::prelude::*;
use driftless_bevy::{Fixed, FixedGame, ShowState};

struct Game;

/// Stands in for your game, so that every command works from the start.
#[derive(Resource, Reflect, Clone, Default)]
struct Ticks(u64);

impl FixedGame for Game {
    const NAME: &'static str = "@NAME@";
    /// Raise this whenever a released scenario would play out differently.
    const RULES: u32 = 1;
    type Setup = ();
    /// 1. Name the type of your game's inputs here.
    type Input = ();

    /// 2. Add your game's plugin here, without a window, and show its state in place of `Ticks`.
    fn build(app: &mut App, _seed: u64, _setup: ()) -> driftless::Result<()> {
        app.init_resource::<Ticks>().show::<Ticks>();
        app.add_systems(FixedUpdate, |mut ticks: ResMut<Ticks>| ticks.0 += 1);
        Ok(())
    }

    /// 3. Hand the game a tick's inputs here, as a resource or as messages.
    fn give(_world: &mut World, _inputs: &[()]) {}
}

driftless::main!(Fixed<Game>);
