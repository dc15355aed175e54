//! The rink, from a map in the assets: `0` and `1` are the skaters, and each `o` is a puck.

use avian2d::prelude::*;
use bevy::asset::io::Reader;
use bevy::asset::{AssetLoader, AsyncReadExt, LoadContext};
use bevy::prelude::*;

use crate::{Goal, Screen, rules};

#[derive(Asset, TypePath)]
struct Rink(String);

#[derive(Default, TypePath)]
struct RinkLoader;

#[derive(Resource)]
struct Chosen(Handle<Rink>);

impl AssetLoader for RinkLoader {
    type Asset = Rink;
    type Settings = ();
    type Error = std::io::Error;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        (): &(),
        _: &mut LoadContext<'_>,
    ) -> std::io::Result<Rink> {
        let mut map = String::new();
        reader.read_to_string(&mut map).await?;
        Ok(Rink(map))
    }

    fn extensions(&self) -> &[&str] {
        &["rink"]
    }
}

pub(crate) fn plugin(app: &mut App) {
    app.init_asset::<Rink>()
        .init_asset_loader::<RinkLoader>()
        .init_state::<Screen>()
        .add_systems(Startup, load)
        .add_systems(Update, begin.run_if(in_state(Screen::Loading)))
        .add_systems(OnEnter(Screen::Playing), spawn);
}

fn load(mut commands: Commands, server: Res<AssetServer>) {
    commands.insert_resource(Chosen(server.load("first.rink")));
}

fn begin(chosen: Res<Chosen>, rinks: Res<Assets<Rink>>, mut next: ResMut<NextState<Screen>>) {
    if rinks.contains(&chosen.0) {
        next.set(Screen::Playing);
    }
}

fn spawn(mut commands: Commands, chosen: Res<Chosen>, rinks: Res<Assets<Rink>>) -> Result {
    let Rink(map) = rinks.get(&chosen.0).ok_or("the rink is not loaded")?;
    let columns = map.lines().map(str::len).max().unwrap_or(0);
    let size = Vec2::new(columns as f32, map.lines().count() as f32);
    for (y, row) in map.lines().enumerate() {
        for (x, mark) in row.chars().enumerate() {
            let at = Vec2::new(x as f32, y as f32) + 0.5 - size / 2.0;
            match mark {
                '0' | '1' => _ = commands.spawn(rules::skater(usize::from(mark == '1'), at)),
                'o' => _ = commands.spawn(rules::puck(at)),
                _ => {}
            }
        }
    }
    let wall = |side: Vec2, extent: Vec2| {
        let shape = Collider::rectangle(extent.x, extent.y);
        (
            RigidBody::Static,
            shape,
            Position(side * (size + 1.0) / 2.0),
        )
    };
    for (player, sign) in [1.0, -1.0].into_iter().enumerate() {
        commands.spawn(wall(Vec2::Y * sign, size.with_y(1.0)));
        let end = wall(Vec2::X * sign, size.with_x(1.0));
        commands.spawn((end, Goal(player), CollisionEventsEnabled));
    }
    Ok(())
}
