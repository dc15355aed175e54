//! What bevy_ggrs keeps of a world.

use bevy::ecs::schedule::{NodeId, Schedules};
use bevy::prelude::*;
use bevy_ggrs::ggrs::InputStatus;
use bevy_ggrs::{
    RollbackApp, RollbackDespawned, RollbackId, RollbackOrdered, SaveWorld, SaveWorldSystems,
};
use serde::{Deserialize, Serialize};

use crate::state::{Markers, Names, Netcode};

/// One of a scenario's `inputs`. A player who has none in a tick gets the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
// Without `deny_unknown_fields`, a search seldom learns of `disconnected`, which ends a player's game.
pub struct PlayerInput<I> {
    /// The player's handle. Past the last, it wraps around, so that a search can make up any.
    pub player: u8,
    /// What ggrs sends.
    pub input: I,
    /// Whether ggrs has given the player up. From then on, they have only the default input.
    #[serde(default)]
    pub disconnected: bool,
}

impl<I> PlayerInput<I> {
    pub(crate) fn new(player: usize, (input, status): (I, InputStatus)) -> Self {
        Self {
            player: player as u8,
            input,
            disconnected: status == InputStatus::Disconnected,
        }
    }
}

pub(crate) fn roll_names_back(app: &mut App) {
    if !app.world().contains_resource::<Names>() {
        app.init_resource::<Names>()
            .rollback_resource_with_clone::<Names>();
    }
}

/// bevy_ggrs has no list of the types that are registered, but its snapshots must read them.
pub(crate) fn netcode(world: &mut World) -> Netcode {
    let mut saving = world
        .resource_mut::<Schedules>()
        .remove(SaveWorld)
        .expect("GgrsPlugin adds it");
    let graph = saving.graph_mut();
    let snapshots = graph
        .system_sets
        .get_key_or_insert(SaveWorldSystems::Snapshot.intern());
    let mut keys = Vec::from_iter(
        graph
            .hierarchy()
            .neighbors(NodeId::Set(snapshots))
            .filter_map(|it| it.as_system()),
    );
    keys.sort();
    let mut types = Vec::new();
    for key in keys {
        let Some(access) = graph.systems.get_mut(key).map(|it| it.initialize(world)) else {
            continue;
        };
        let access = access.combined_access();
        let all = world.components().iter_registered().map(|it| it.id());
        types.extend(all.filter(|&id| access.has_read(id) && !access.has_read_all()));
    }
    world.resource_mut::<Schedules>().insert(saving);
    Netcode {
        types,
        markers: Markers {
            kept: world.register_component::<RollbackId>(),
            despawned: world.register_component::<RollbackDespawned>(),
        },
        key: |world, entity| {
            world
                .resource::<RollbackOrdered>()
                .order(*world.get(entity).expect("it has the marker"))
        },
    }
}
