//! The state as serde sees it: a field for each resource, and the entities under their names.

use std::cell::RefCell;

use bevy::prelude::*;
use serde::ser::{SerializeMap, SerializeStruct};
use serde::{Serialize, Serializer};

use super::names::{Name, Names};
use super::reflected::Reflected;
use super::{Shown, ShownType};

pub(super) struct View<'a> {
    world: &'a World,
    pub(super) shown: &'a Shown,
    names: &'a Names,
    /// By name, so that the order of registration does not count.
    types: Vec<&'a ShownType>,
    references: Option<RefCell<Vec<Entity>>>,
}

impl<'a> View<'a> {
    pub(super) fn new(world: &'a World, names: &'a Names) -> Self {
        let shown = world.resource::<Shown>();
        let mut types = Vec::from_iter(&shown.types);
        types.sort_by_key(|it| it.name);
        Self {
            world,
            shown,
            names,
            types,
            references: None,
        }
    }

    pub(super) fn noting_references(self) -> Self {
        Self {
            references: Some(RefCell::default()),
            ..self
        }
    }

    pub(super) fn take_references(&self) -> Vec<Entity> {
        self.references
            .as_ref()
            .map(RefCell::take)
            .unwrap_or_default()
    }

    /// What stands for an `Entity` inside a value.
    pub(super) fn reference(&self, entity: Entity) -> Option<Name> {
        self.references
            .iter()
            .for_each(|all| all.borrow_mut().push(entity));
        self.names.of(entity)
    }

    /// None if the entity lacks that type.
    pub(super) fn value<'b>(
        &'b self,
        shown: &ShownType,
        holder: EntityRef<'b>,
    ) -> Option<Reflected<'b>> {
        Some(Reflected {
            view: self,
            value: shown.of(holder)?,
            skips_unseen: shown.is_dismissed,
        })
    }

    pub(super) fn entity(&self, entity: Entity) -> impl Serialize + '_ {
        Components(self, self.world.entity(entity), &self.types)
    }
}

impl Serialize for View<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("World", 0)?;
        for shown in &self.types {
            let holder = self.world.resource_entities().get(shown.id);
            if let Some(value) =
                holder.and_then(|it| self.value(shown, self.world.get_entity(it).ok()?))
            {
                fields.serialize_field(shown.name, &value)?;
            }
        }
        // With no name of its own, it is left out of paths.
        fields.serialize_field("", &driftless::Unordered(Entities(self)))?;
        fields.end()
    }
}

struct Entities<'a>(&'a View<'a>);

impl Serialize for Entities<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (view, mut entries) = (self.0, serializer.serialize_map(None)?);
        for archetype in view.shown.archetypes(view.world) {
            let types = Vec::from_iter(
                view.types
                    .iter()
                    .copied()
                    .filter(|it| archetype.contains(it.id)),
            );
            for entity in archetype.entities().iter().map(|it| it.id()) {
                let name = view.names.of(entity).expect("each has just been named");
                entries
                    .serialize_entry(&name, &Components(view, view.world.entity(entity), &types))?;
            }
        }
        entries.end()
    }
}

struct Components<'a>(&'a View<'a>, EntityRef<'a>, &'a [&'a ShownType]);

impl Serialize for Components<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let &Self(view, entity, types) = self;
        let mut fields = serializer.serialize_struct("Entity", types.len())?;
        for shown in types {
            if let Some(value) = view.value(shown, entity) {
                fields.serialize_field(shown.name, &value)?;
            }
        }
        fields.end()
    }
}
