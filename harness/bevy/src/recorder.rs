//! The flight recorder, in a live bevy_ggrs game.

use std::marker::PhantomData;

use bevy::prelude::*;
use bevy_ggrs::ggrs::Config;
use bevy_ggrs::{
    AdvanceWorld, AdvanceWorldSystems, ConfirmedFrameCount, PlayerInputs, RollbackFrameCount,
};
use driftless::Recorder;

use crate::ggrs::{self, PlayerInput};
use crate::state::{self, Names, Shown};

/// Records each confirmed frame, while there is a [`Recording`].
pub struct RecorderPlugin<C>(PhantomData<C>);

impl<C> Default for RecorderPlugin<C> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

/// Insert it with the ggrs session. Take it out when the match is over, and call
/// [`finish`](Self::finish).
#[derive(Resource)]
pub struct Recording(driftless::Result<Recorder>);

impl Recording {
    /// Give the recorder the name, rules, seed and setup that the adapter has.
    pub fn new(recorder: Recorder) -> Self {
        Self(Ok(recorder))
    }

    /// For `flush` or `to_session`. An error has ended the recording, and never the game.
    pub fn recorder(&mut self) -> Result<&mut Recorder, &driftless::Error> {
        self.0.as_mut().map_err(|error| &*error)
    }

    /// Writes the rest.
    ///
    /// # Errors
    /// The one that ended the recording, if any did.
    pub fn finish(self) -> driftless::Result<()> {
        self.0?.finish()
    }
}

impl<C: Config> Plugin for RecorderPlugin<C> {
    fn build(&self, app: &mut App) {
        ggrs::roll_names_back(app);
        let systems = (
            begin.in_set(AdvanceWorldSystems::First),
            record::<C>.in_set(AdvanceWorldSystems::Last),
        );
        app.add_systems(AdvanceWorld, systems.run_if(resource_exists::<Recording>));
    }

    fn cleanup(&self, app: &mut App) {
        let netcode = ggrs::netcode(app.world_mut());
        let shown = Shown::of(app.world_mut(), Some(netcode));
        app.insert_resource(shown);
    }
}

fn write(world: &mut World, write: impl FnOnce(&World, &mut Recorder) -> driftless::Result<()>) {
    state::name_entities(world);
    world.resource_scope(|world, mut recording: Mut<Recording>| {
        if let Ok(Err(error)) = recording.recorder().map(|it| write(world, it)) {
            recording.0 = Err(error);
        }
    });
}

fn begin(world: &mut World) {
    if world.resource::<RollbackFrameCount>().0 == 1 {
        world.insert_resource(Names::default());
        write(world, |world, recorder| {
            recorder.witness(0, &state::view(world))
        });
    }
}

fn record<C: Config>(world: &mut World) {
    write(world, |world, recorder| {
        let tick = world.resource::<RollbackFrameCount>().0;
        let inputs = world
            .resource::<PlayerInputs<C>>()
            .iter()
            .copied()
            .enumerate();
        // The later frames of a rollback have yet to be played again.
        recorder.confirm(world.resource::<ConfirmedFrameCount>().0.clamp(0, tick - 1) as u64);
        recorder.record(
            tick as u64,
            &Vec::from_iter(inputs.map(|(player, input)| PlayerInput::new(player, input))),
        )?;
        recorder.witness(tick as u64, &state::view(world))
    });
}
