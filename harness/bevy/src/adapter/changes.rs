//! What a tick changes that the state does not show, or that a rewind does not take back.

use std::cell::UnsafeCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bevy::ecs::archetype::Archetype;
use bevy::ecs::change_detection::Tick;
use bevy::ecs::component::ComponentId;
use bevy::prelude::*;
use driftless::hooks;

use super::advice::Advice;
use crate::state::{self, Marks, Shown};

/// Their types are no game's state.
const BOOKKEEPERS: [&str; 6] = [
    "bevy_app::",
    "bevy_asset::",
    "bevy_ecs::",
    "bevy_ggrs::",
    "bevy_time::",
    "driftless_bevy::",
];
const MESSAGES: &str = "bevy_ecs::message::";

#[derive(Resource, Default)]
pub(super) struct Changes {
    /// Between a checkpoint and its rewind.
    pub(super) is_predicting: bool,
    /// The systems of this tick. None between ticks.
    systems: Option<Vec<SystemRun>>,
    listed: BTreeSet<ComponentId>,
    /// What predictions have changed for good.
    leftovers: BTreeMap<ComponentId, Change>,
}

struct SystemRun {
    name: Arc<str>,
    /// The change tick after it.
    ended: Tick,
}

/// The world after a tick, and how to tell which system changed what in it.
struct Aftermath<'a> {
    world: &'a World,
    began: Tick,
    systems: Vec<SystemRun>,
}

struct Change {
    name: String,
    system: Arc<str>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Component,
    Resource,
    /// A component of an entity that is not in the state.
    Stray,
    /// These are harmless when they are read in the tick that writes them.
    Message,
}

pub(super) fn during(world: &mut World, tick: impl FnOnce(&mut World)) {
    let began = world.increment_change_tick();
    world.resource_mut::<Changes>().systems = Some(Vec::new());
    tick(world);
    let mut changes = std::mem::take(&mut *world.resource_mut::<Changes>());
    changes.look(world, began);
    *world.resource_mut::<Changes>() = changes;
}

/// Lists what is rolled back and is not reflected, which a game may set once and never change.
pub(super) fn list_unreflected(world: &mut World) {
    let (shown, marks) = (world.resource::<Shown>(), world.resource::<Marks>());
    let exists = |id| {
        world
            .archetypes()
            .iter()
            .any(|it| !it.is_empty() && it.contains(id))
    };
    let mut listed = BTreeSet::new();
    for &id in shown.netcode.iter().flat_map(|it| &it.types) {
        let is_missing = !shown.has(id) && !marks.dismissed.contains(&id) && exists(id);
        let name = world.components().get_name(id).filter(|_| is_missing);
        if let Some(name) = name.filter(|name| !is_bookkeeping(name)) {
            let name = name.shortname().to_string();
            let fix = or_dismiss(&reflect(&name), &name);
            hooks::unshown(format!(
                "`{name}` is rolled back, but the state does not show it; {fix}"
            ));
            listed.insert(id);
        }
    }
    world.resource_mut::<Changes>().listed = listed;
}

fn reflect(name: &str) -> String {
    format!("derive `Reflect` for it and call `app.register_type::<{name}>()`")
}

fn or_dismiss(fix: &str, name: &str) -> String {
    format!("{fix}, or call `app.dismiss::<{name}>()`")
}

fn is_bookkeeping(path: &str) -> bool {
    BOOKKEEPERS.iter().any(|it| path.starts_with(it))
}

fn is_rolled_back(shown: &Shown, id: ComponentId) -> bool {
    shown.netcode.iter().any(|it| it.types.contains(&id))
}

impl Changes {
    pub(super) fn note_system(world: &mut World, name: &Arc<str>) {
        // Commands would otherwise share their change tick with what comes next.
        world.increment_change_tick();
        let now = world.change_tick();
        if let Some(systems) = &mut world.resource_mut::<Self>().systems {
            systems.push(SystemRun {
                name: Arc::clone(name),
                ended: now,
            });
        }
    }

    /// Advice for each that is wanted, the likeliest first.
    pub(super) fn leftovers(&self, is_wanted: impl Fn(ComponentId) -> bool) -> Vec<Advice> {
        let wanted = self.leftovers.iter().filter(|(id, _)| is_wanted(**id));
        let mut found = Vec::from_iter(wanted.map(|(_, change)| change));
        found.sort_by_key(|it| it.kind);
        found.into_iter().map(Change::as_leftover).collect()
    }

    fn look(&mut self, world: &World, began: Tick) {
        let aftermath = Aftermath {
            world,
            began,
            systems: self.systems.take().unwrap_or_default(),
        };
        let shown = world.resource::<Shown>();
        for archetype in world.archetypes().iter().filter(|it| !it.is_empty()) {
            if let Some(kind) = Kind::of(archetype, shown) {
                self.look_at(&aftermath, archetype, kind);
            }
        }
    }

    /// Lists each changed type that the state does not show, and notes each that a rewind will miss.
    fn look_at(&mut self, aftermath: &Aftermath<'_>, archetype: &Archetype, kind: Kind) {
        let world = aftermath.world;
        let (shown, marks) = (world.resource::<Shown>(), world.resource::<Marks>());
        for &id in archetype.components() {
            let is_leftover = self.is_predicting
                && (kind == Kind::Stray || !is_rolled_back(shown, id))
                && !self.leftovers.contains_key(&id);
            let is_unlisted = (kind == Kind::Stray || !shown.has(id))
                && !marks.dismissed.contains(&id)
                && !self.listed.contains(&id);
            if (is_leftover || is_unlisted)
                && let Some(change) = aftermath.change(archetype, id, kind)
            {
                if is_unlisted && change.kind != Kind::Message {
                    self.listed.insert(id);
                    hooks::unshown(change.as_unshown(shown, id));
                }
                if is_leftover {
                    self.leftovers.insert(id, change);
                }
            }
        }
    }
}

impl Kind {
    /// None for entities that the game has despawned, and that only netcode still holds.
    fn of(archetype: &Archetype, shown: &Shown) -> Option<Self> {
        if state::holds_resource(archetype) {
            return Some(Self::Resource);
        }
        match &shown.netcode {
            _ if shown.covers(archetype) => Some(Self::Component),
            Some(netcode) if archetype.contains(netcode.markers.despawned) => None,
            _ => Some(Self::Stray),
        }
    }
}

impl Aftermath<'_> {
    /// How a system changed this type in this archetype, if one did.
    fn change(&self, archetype: &Archetype, id: ComponentId, kind: Kind) -> Option<Change> {
        if self.is_untouched(archetype, id) {
            return None;
        }
        let (world, now) = (self.world, self.world.read_change_tick());
        let name = world.components().get_name(id)?;
        let kind = match &*name {
            path if path.starts_with(MESSAGES) => Kind::Message,
            path if is_bookkeeping(path) => return None,
            _ => kind,
        };
        // Bevy's own come along with any sprite that is spawned.
        let counts_when_added = kind == Kind::Message || !state::is_bevys(&name);
        let ticks = archetype
            .entities()
            .iter()
            .filter_map(|it| world.entity(it.id()).get_change_ticks_by_id(id))
            .filter(|it| it.is_changed(self.began, now))
            .find(|it| counts_when_added || it.added != it.changed)?;
        // What comes after the last system is the adapter's own doing.
        let mut systems = self.systems.iter();
        let system = systems.find(|it| it.ended.is_newer_than(ticks.changed, now))?;
        Some(Change {
            name: name.shortname().to_string(),
            system: Arc::clone(&system.name),
            kind,
        })
    }

    /// A quick look at a whole column, since most of a level never changes.
    #[allow(unsafe_code)]
    fn is_untouched(&self, archetype: &Archetype, id: ComponentId) -> bool {
        let table = &self.world.storages().tables[archetype.table_id()];
        let now = self.world.read_change_tick();
        let is_old = |tick: &UnsafeCell<Tick>| {
            // SAFETY: Nothing writes to a world while there is a shared reference to it.
            !unsafe { *tick.get() }.is_newer_than(self.began, now)
        };
        table
            .get_changed_ticks_slice_for(id)
            .is_some_and(|ticks| ticks.iter().all(is_old))
    }
}

impl Change {
    fn as_unshown(&self, shown: &Shown, id: ComponentId) -> String {
        let Self { name, system, kind } = self;
        let (place, fix) = match (kind, shown.netcode.is_some()) {
            (Kind::Stray, true) => (
                " on an entity without `Rollback`",
                "give the entity `Rollback`".to_owned(),
            ),
            (Kind::Stray, false) if shown.has(id) => (
                " on an entity that has no shown component of your own",
                "give it one".to_owned(),
            ),
            _ if is_rolled_back(shown, id) => ("", reflect(name)),
            (_, true) => ("", "register it for rollback".to_owned()),
            (_, false) => ("", format!("call `app.show::<{name}>()`")),
        };
        let fix = or_dismiss(&fix, name);
        format!("`{system}` changes `{name}`{place}, which the state does not show; {fix}")
    }

    fn as_leftover(&self) -> Advice {
        let Self { name, system, kind } = self;
        let subject = match kind {
            Kind::Component => format!("the component `{name}`"),
            Kind::Resource => format!("the resource `{name}`"),
            Kind::Stray => format!("an entity with `{name}`"),
            Kind::Message => format!("`{name}`"),
        };
        let fix = match kind {
            Kind::Component => &format!("call `app.rollback_component_with_clone::<{name}>()`"),
            Kind::Resource => &format!("call `app.rollback_resource_with_clone::<{name}>()`"),
            Kind::Stray => "give that entity `Rollback`",
            Kind::Message => {
                "a message can outlive a rollback; read it later in the tick that writes it, \
                 or queue it in a resource that is rolled back"
            }
        };
        let sentence = format!("{subject} is not rolled back, and `{system}` changes it");
        Advice::new(sentence, fix)
    }
}
