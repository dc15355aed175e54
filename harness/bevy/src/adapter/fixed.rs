//! A game whose tick is a fixed-step schedule.

use std::marker::PhantomData;

use bevy::app::{FixedMain, FixedMainScheduleOrder};
use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;
use driftless::{Present, Result, Simulation};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Harness, loading};

/// A Bevy game without bevy_ggrs. Its state is what it [shows](crate::ShowState).
pub trait FixedGame {
    /// As [`Simulation::NAME`].
    const NAME: &'static str;
    /// As [`Simulation::RULES`].
    const RULES: u32;
    /// The game's folder of assets, from the workspace's root. With one, the app has an `AssetPlugin`.
    const ASSETS: Option<&'static str> = None;
    /// A scenario's `setup`.
    type Setup: Serialize + DeserializeOwned;
    /// One of a scenario's `inputs`.
    type Input: Serialize + DeserializeOwned;

    /// Adds the game's plugins, without a window.
    ///
    /// # Errors
    /// An error rejects the scenario.
    fn build(app: &mut App, seed: u64, setup: Self::Setup) -> Result<()>;

    /// Hands the game a tick's inputs, before that tick.
    fn give(world: &mut World, inputs: &[Self::Input]);

    /// What a tick runs. By default that is `FixedUpdate`, with the schedules around it.
    fn schedule() -> impl ScheduleLabel {
        FixedMain
    }
}

/// The simulation of a [`FixedGame`], for `driftless::main!`.
pub struct Fixed<G>(Harness, PhantomData<G>);

impl<G: FixedGame> Simulation for Fixed<G> {
    const NAME: &'static str = G::NAME;
    const RULES: u32 = G::RULES;
    type Setup = G::Setup;
    type Input = G::Input;

    fn start(seed: u64, setup: G::Setup) -> Result<Self> {
        let mut app = loading::new_app(G::ASSETS)?;
        G::build(&mut app, seed, setup)?;
        app.configure_sets(
            RunFixedMainLoop,
            RunFixedMainLoopSystems::FixedMainLoop.run_if(|| false),
        );
        let rules = match G::schedule().intern() {
            main if main == FixedMain.intern() => app
                .world()
                .resource::<FixedMainScheduleOrder>()
                .labels
                .clone(),
            other => vec![other],
        };
        Ok(Self(Harness::start(app, &rules, |_| None), PhantomData))
    }

    fn step(&mut self, inputs: &[G::Input]) -> Result<()> {
        G::give(self.0.app.world_mut(), inputs);
        self.0.tick(|world| {
            let mut fixed = world.resource_mut::<Time<bevy::time::Fixed>>();
            let timestep = fixed.timestep();
            fixed.advance_by(timestep);
            let time = fixed.as_generic();
            let between_ticks = std::mem::replace(&mut *world.resource_mut::<Time>(), time);
            world.run_schedule(G::schedule());
            *world.resource_mut::<Time>() = between_ticks;
        });
        Ok(())
    }

    fn state_mut(&mut self) -> impl Serialize {
        self.0.state()
    }
}

impl<G: FixedGame> Present for Fixed<G> {
    fn present(&mut self) -> Result<()> {
        self.0.frame();
        Ok(())
    }
}
