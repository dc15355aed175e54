//! avian under bevy_ggrs.

use avian2d::collider_tree::{ColliderTreeProxyKey, ColliderTrees, MovedProxies};
use avian2d::collision::collider::EnlargedAabb;
use avian2d::dynamics::solver::constraint_graph::ConstraintGraph;
use avian2d::physics_transform::PhysicsTransformConfig;
use avian2d::prelude::*;
use bevy::prelude::*;
use bevy_ggrs::prelude::*;
use bevy_ggrs::{ComponentSnapshotPlugin, CopyStrategy, LoadWorld};

pub fn bodies(app: &mut App) {
    let physics = PhysicsPlugins::new(GgrsSchedule).build();
    app.add_plugins(
        physics
            .disable::<IslandPlugin>()
            .disable::<IslandSleepingPlugin>(),
    )
    .insert_resource(PhysicsTransformConfig {
        transform_to_position: false,
        ..default()
    })
    .rollback_component_with_copy::<Position>()
    .rollback_component_with_copy::<Rotation>()
    .rollback_component_with_copy::<LinearVelocity>()
    .rollback_component_with_copy::<AngularVelocity>()
    .rollback_component_with_copy::<ColliderDisabled>();
    // avian's observers answer this by changing its trees, so it comes before those are loaded.
    app.add_systems(
        LoadWorld,
        ComponentSnapshotPlugin::<CopyStrategy<ColliderDisabled>>::load
            .after(LoadWorldSystems::EntityFlush)
            .before(LoadWorldSystems::Data),
    );
}

pub fn contacts(app: &mut App) {
    app.rollback_resource_with_clone::<ContactGraph>()
        .rollback_resource_with_clone::<ConstraintGraph>();
}

pub fn broad_phase(app: &mut App) {
    app.rollback_resource_with_clone::<ColliderTrees>()
        .rollback_resource_with_clone::<MovedProxies>()
        .rollback_component_with_clone::<ColliderTreeProxyKey>()
        .rollback_component_with_clone::<ColliderAabb>()
        .rollback_component_with_clone::<EnlargedAabb>();
}

/// A plain despawn that is rolled back would give the body a new `Entity`, which avian's graphs do not
/// know. This keeps it until the frame is confirmed, and takes it out of the physics now.
pub fn despawn(mut body: EntityCommands) {
    body.insert(ColliderDisabled).despawn_rollback();
}
