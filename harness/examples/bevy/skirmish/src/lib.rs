//! Two players walk on a grid and shoot at each other, with rollback netcode.

mod rules;

use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;
use bevy_ggrs::prelude::*;
use serde::{Deserialize, Serialize};

pub type Config = GgrsConfig<Pad>;

/// What a player presses in one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pad {
    pub walk: [i8; 2],
    pub fire: bool,
}

#[derive(Component, Reflect, Clone, Copy)]
#[require(Rollback)]
pub struct Player(pub usize);

#[derive(Component, Reflect, Clone, Copy, MapEntities)]
#[require(Rollback)]
pub struct Bullet {
    #[entities]
    pub owner: Entity,
    pub heading: i32,
}

#[derive(Component, Reflect, Clone, Copy, PartialEq)]
pub struct Cell(pub IVec2);

/// Frames until the next shot.
#[derive(Component, Reflect, Clone, Copy)]
pub struct Cooldown(pub u32);

#[derive(Component, Reflect, Clone, Copy)]
pub struct Score(pub u32);

#[derive(Resource, Reflect, Clone, Copy)]
pub struct Dice(pub u64);

/// What a tick runs.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rules;

/// What a frame runs.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Drawing;

/// The game without its window and its network.
pub struct SkirmishPlugin {
    pub seed: u64,
}

impl Plugin for SkirmishPlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins(GgrsPlugin::<Config>::default())
            .insert_resource(Dice(self.seed))
            .rollback_resource_with_copy::<Dice>()
            .rollback_component_with_copy::<Player>()
            .rollback_component_with_copy::<Bullet>()
            .update_component_with_map_entities::<Bullet>()
            .rollback_component_with_copy::<Cell>()
            .rollback_component_with_copy::<Cooldown>()
            .rollback_component_with_copy::<Score>()
            // Bevy's default features do this by themselves.
            .register_type::<(Dice, Player, Bullet, Cell, Cooldown, Score)>()
            .add_systems(Startup, rules::spawn_players)
            .add_systems(
                GgrsSchedule,
                (rules::walk, rules::fire, rules::fly, rules::hit)
                    .chain()
                    .in_set(Rules),
            )
            .add_systems(Update, place_sprites.in_set(Drawing));
    }
}

fn place_sprites(mut sprites: Query<(&Cell, &mut Transform)>) {
    for (cell, mut transform) in &mut sprites {
        transform.translation = (cell.0 * 16).as_vec2().extend(0.0);
    }
}
