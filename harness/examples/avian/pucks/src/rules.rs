//! What happens in a frame, beside the physics.

use avian2d::prelude::*;
use bevy::prelude::*;
use bevy_ggrs::prelude::*;

use crate::{Config, Goal, Pad, Puck, Score, Skater, Stick, physics};

const FRAMES_TO_SERVE: u32 = 25;

fn disc(radius: f32, at: Vec2) -> impl Bundle {
    let surface = (Collider::circle(radius), Restitution::new(0.6));
    (
        RigidBody::Dynamic,
        surface,
        Position(at),
        Rotation::IDENTITY,
    )
}

pub(crate) fn skater(handle: usize, at: Vec2) -> impl Bundle {
    let stick = children![Stick(0)];
    (Skater(handle), disc(0.6, at), LinearDamping(2.0), stick)
}

pub(crate) fn puck(at: Vec2) -> impl Bundle {
    (Puck, disc(0.45, at))
}

fn heading(pad: Pad) -> Vec2 {
    IVec2::from(pad.skate.map(i32::from)).signum().as_vec2()
}

pub(crate) fn skate(
    pads: Res<PlayerInputs<Config>>,
    mut skaters: Query<(&Skater, &mut LinearVelocity)>,
) {
    for (skater, mut velocity) in &mut skaters {
        velocity.0 += heading(pads[skater.0].0) * 0.4;
    }
}

pub(crate) fn serve(
    mut commands: Commands,
    pads: Res<PlayerInputs<Config>>,
    skaters: Query<(&Skater, &Position, &Children)>,
    mut sticks: Query<&mut Stick>,
) -> Result {
    // avian solves contacts in the order in which bodies were spawned.
    for (skater, at, children) in skaters.iter().sort_by_key::<&Skater, _>(|it| it.0) {
        let mut stick = sticks.get_mut(children[0])?;
        stick.0 = stick.0.saturating_sub(1);
        if pads[skater.0].0.serve && stick.0 == 0 {
            stick.0 = FRAMES_TO_SERVE;
            let inwards = -at.0.normalize_or(Vec2::X);
            commands.spawn((puck(at.0 + inwards * 1.1), LinearVelocity(inwards * 9.0)));
        }
    }
    Ok(())
}

pub(crate) fn score(
    touch: On<CollisionStart>,
    mut commands: Commands,
    goals: Query<&Goal>,
    pucks: Query<(), With<Puck>>,
    mut score: ResMut<Score>,
) {
    if let Ok(goal) = goals.get(touch.collider1)
        && pucks.contains(touch.collider2)
    {
        score.0[goal.0] += 1;
        physics::despawn(commands.entity(touch.collider2));
    }
}
