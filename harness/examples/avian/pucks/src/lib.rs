//! Two skaters push pucks into the ends of a rink, with physics and rollback netcode.

pub mod physics;
mod rink;
mod rules;

use avian2d::prelude::*;
use bevy::prelude::*;
use bevy_ggrs::prelude::*;
use serde::{Deserialize, Serialize};

pub type Config = GgrsConfig<Pad>;

/// What a player presses in one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pad {
    pub skate: [i8; 2],
    pub serve: bool,
}

#[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Screen {
    #[default]
    Loading,
    Playing,
}

#[derive(Component, Reflect, Clone, Copy)]
#[require(Rollback)]
pub struct Skater(pub usize);

/// A skater's child, which counts the frames until it can serve again.
#[derive(Component, Reflect, Clone, Copy)]
#[require(Rollback)]
pub struct Stick(pub u32);

#[derive(Component, Reflect, Clone, Copy)]
#[require(Rollback)]
pub struct Puck;

/// An end of the rink, where this player scores.
#[derive(Component)]
pub struct Goal(pub usize);

#[derive(Resource, Reflect, Clone, Copy, Default)]
pub struct Score(pub [u32; 2]);

/// The game without its window and its network.
pub fn plugin(app: &mut App) {
    app.add_plugins((play, physics::contacts, physics::broad_phase));
}

/// All but the rollback of avian's working data.
pub fn play(app: &mut App) {
    let rules = (rules::skate, rules::serve).chain();
    app.add_plugins((
        GgrsPlugin::<Config>::default(),
        physics::bodies,
        rink::plugin,
    ))
    .insert_resource(Gravity::ZERO)
    .init_resource::<Score>()
    .rollback_resource_with_copy::<Score>()
    .rollback_component_with_copy::<Skater>()
    .rollback_component_with_copy::<Stick>()
    .rollback_component_with_copy::<Puck>()
    .add_observer(rules::score)
    .add_systems(
        GgrsSchedule,
        rules
            .before(PhysicsSystems::First)
            .run_if(in_state(Screen::Playing)),
    );
}
