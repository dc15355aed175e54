//! A game on bevy_ggrs, driven through its own schedules for advancing, saving and loading.

use std::time::Duration;

use bevy::prelude::*;
use bevy_ggrs::ggrs::{Config, InputStatus, SessionBuilder};
use bevy_ggrs::{
    AdvanceWorld, ConfirmedFrameCount, GgrsPlugin, GgrsSchedule, LoadWorld, LocalInputs,
    LocalPlayers, MaxPredictionWindow, PlayerInputs, RollbackFrameCount, RunGgrsSystems, SaveWorld,
    Session,
};
use driftless::hooks::{self, Blame, Stage};
use driftless::{Present, Result, RollbackMut, Simulation};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Harness;
use super::advice::{self, Advice};
use super::changes::Changes;
use crate::{PlayerInput, ggrs, state};

/// A Bevy game on bevy_ggrs. Its state is all that it registers for rollback.
pub trait GgrsGame {
    /// As [`Simulation::NAME`].
    const NAME: &'static str;
    /// As [`Simulation::RULES`].
    const RULES: u32;
    /// The one that `GgrsPlugin` has.
    type Config: Config;
    /// A scenario's `setup`.
    type Setup: Serialize + DeserializeOwned;

    /// Adds the game's plugins, without a window. The app has a `Session` and `LocalPlayers` already.
    ///
    /// # Errors
    /// An error rejects the scenario.
    fn build(app: &mut App, seed: u64, setup: Self::Setup) -> Result<()>;

    /// How many players there are.
    fn players(_setup: &Self::Setup) -> u8 {
        2
    }
}

/// The simulation of a [`GgrsGame`], for `driftless::main!`.
pub struct Ggrs<G: GgrsGame> {
    harness: Harness,
    /// In the world only during a tick.
    inputs: Option<PlayerInputs<G::Config>>,
    /// For each player who is connected.
    statuses: Vec<InputStatus>,
}

fn session<C: Config>(players: usize) -> Result<Session<C>> {
    let builder = SessionBuilder::new()
        .with_num_players(players)?
        .with_check_distance(0);
    Ok(Session::SyncTest(builder.start_synctest_session()?))
}

/// Only bevy_ggrs can make these two, so they are taken from one frame of an empty game.
fn borrow<C: Config>(players: usize) -> Result<(PlayerInputs<C>, MaxPredictionWindow)> {
    let (sender, receiver) = std::sync::mpsc::channel();
    let mut time = Time::<()>::default();
    time.advance_by(Duration::from_millis(20));
    let mut app = App::new();
    app.add_plugins(GgrsPlugin::<C>::default())
        .insert_resource(session::<C>(players)?)
        .insert_resource(LocalInputs::<C>(
            (0..players).map(|it| (it, default())).collect(),
        ))
        .insert_resource(time)
        .init_resource::<Time<Virtual>>()
        .add_systems(GgrsSchedule, move |world: &mut World| {
            sender
                .send(
                    world
                        .remove_resource::<PlayerInputs<C>>()
                        .zip(world.remove_resource::<MaxPredictionWindow>()),
                )
                .ok();
        })
        .update();
    Ok(receiver
        .try_recv()?
        .expect("bevy_ggrs inserts them for a frame"))
}

fn local_player(players: usize) -> usize {
    let other = hooks::variation()
        .filter(|_| players > 1)
        .map(|number| 1 + number as usize % (players - 1));
    let describe = |seat| {
        Advice::new(
            format!("the local player is {seat}, and not 0"),
            "what only the local player sees or has, such as a marker that changes a query's \
             order, has changed the game; keep the rules apart from it",
        )
    };
    other
        .filter(|seat| advice::vary(Blame::Presentation, || describe(*seat)))
        .unwrap_or(0)
}

/// ggrs does not play a frame again whose prediction was right, so a peer may never see it confirmed.
fn statuses(players: usize, local: usize) -> Vec<InputStatus> {
    let describe = || {
        Advice::new(
            "the other players' inputs are `InputStatus::Predicted`",
            "a right prediction is never played again, so treat `Predicted` as `Confirmed`",
        )
    };
    let predicts = players > 1 && advice::vary(Blame::Presentation, describe);
    let status = |seat| {
        if predicts && seat != local {
            InputStatus::Predicted
        } else {
            InputStatus::Confirmed
        }
    };
    (0..players).map(status).collect()
}

impl<G: GgrsGame> Simulation for Ggrs<G> {
    const NAME: &'static str = G::NAME;
    const RULES: u32 = G::RULES;
    type Setup = G::Setup;
    type Input = PlayerInput<<G::Config as Config>::Input>;

    fn start(seed: u64, setup: G::Setup) -> Result<Self> {
        let players = usize::from(G::players(&setup));
        let (inputs, window) = borrow(players)?;
        let local = local_player(players);
        let statuses = statuses(players, local);
        let mut app = App::new();
        app.insert_resource(session::<G::Config>(players)?)
            .insert_resource(LocalPlayers(vec![local]));
        G::build(&mut app, seed, setup)?;
        if !app.is_plugin_added::<GgrsPlugin<G::Config>>() {
            app.add_plugins(GgrsPlugin::<G::Config>::default());
        }
        ggrs::roll_names_back(&mut app);
        app.insert_resource(window)
            .init_resource::<bevy_ggrs::RollbackFrameRate>();
        for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
            if schedule.graph().system_sets.contains(RunGgrsSystems) {
                schedule.configure_sets(RunGgrsSystems.run_if(|| false));
            }
        }
        let harness = Harness::start(app, |world| Some(ggrs::netcode(world)));
        Ok(Self {
            harness,
            inputs: Some(inputs),
            statuses,
        })
    }

    fn step(&mut self, given: &[Self::Input]) -> Result<()> {
        let mut inputs = self
            .inputs
            .take()
            .ok_or_else(|| driftless::Error::msg("the game has removed `PlayerInputs`"))?;
        for (input, &status) in inputs.iter_mut().zip(&self.statuses) {
            *input = (default(), status);
        }
        for &PlayerInput {
            player,
            input,
            disconnected,
        } in given
        {
            let seat = usize::from(player) % inputs.len();
            inputs[seat] = (
                input,
                if disconnected {
                    InputStatus::Disconnected
                } else {
                    self.statuses[seat]
                },
            );
        }
        let world = self.harness.app.world_mut();
        let frame = world.resource::<RollbackFrameCount>().0;
        if !world.resource::<Changes>().is_predicting {
            world.insert_resource(ConfirmedFrameCount(frame));
        }
        world.insert_resource(RollbackFrameCount(frame + 1));
        world.insert_resource(inputs);
        self.harness.tick(|world| world.run_schedule(AdvanceWorld));
        self.inputs = self.harness.app.world_mut().remove_resource();
        Ok(())
    }

    fn state_mut(&mut self) -> impl Serialize {
        self.harness.state()
    }
}

impl<G: GgrsGame> RollbackMut for Ggrs<G> {
    /// The frame, and the state's digest if stages are wanted. The rest is in bevy_ggrs's snapshots.
    type Checkpoint = (RollbackFrameCount, Option<u64>);

    fn checkpoint(&mut self) -> Self::Checkpoint {
        let world = self.harness.app.world_mut();
        world.resource_mut::<Changes>().is_predicting = true;
        world.run_schedule(SaveWorld);
        (
            *world.resource(),
            hooks::wants_stages().then(|| state::digest_so_far(world)),
        )
    }

    fn rewind(&mut self, (frame, before): Self::Checkpoint) {
        let world = self.harness.app.world_mut();
        world.insert_resource(frame);
        world.run_schedule(LoadWorld);
        world.resource_mut::<Changes>().is_predicting = false;
        state::name_entities(world);
        if let Some(before) = before {
            let leftovers = world
                .resource::<Changes>()
                .leftovers(|id| world.resource::<state::Shown>().has(id));
            let unmapped = "a rollback may give an entity a new `Entity`; for each type that \
                            holds one, call `update_component_with_map_entities`";
            hooks::stage(Stage {
                name: "`LoadWorld`".into(),
                function: String::new(),
                before,
                after: state::digest_so_far(world),
                help: leftovers.first().map_or(unmapped, |it| &it.fix).to_owned(),
                leftovers: leftovers.into_iter().map(|it| it.sentence).collect(),
            });
        }
    }
}

impl<G: GgrsGame> Present for Ggrs<G> {
    fn present(&mut self) -> Result<()> {
        self.harness.app.update();
        Ok(())
    }
}
