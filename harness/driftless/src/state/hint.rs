//! Whether the order of a collection counts. The digest and the captured tree both ask here, so
//! they cannot disagree.

use std::any::type_name;

use super::container::{is_ordered_document_entry, Container};
use super::Order;

/// What is known about a value before it serializes itself.
#[derive(Clone, Copy)]
pub(crate) struct Hint {
    /// What `Ordered` or `Unordered` has asked of the next collection.
    asked: Option<Order>,
    /// A function takes one word where the name would take two, and every value gets a hint.
    type_name: fn() -> &'static str,
}

/// The order of a map that is written entry by entry.
#[derive(Clone, Copy)]
pub(crate) enum MapOrder {
    Known(Order),
    /// Ignored, unless [`MapOrder::shown_by`] says otherwise of the first entry.
    Open,
}

impl Hint {
    #[inline(always)]
    pub(crate) fn of<T: ?Sized>() -> Self {
        Self::asking::<T>(None)
    }

    #[inline(always)]
    pub(crate) fn asking<T: ?Sized>(asked: Option<Order>) -> Self {
        let type_name = type_name::<T>;
        Self { asked, type_name }
    }

    /// For the content of an option or a newtype, to which a wrapper's request passes on.
    #[inline(always)]
    pub(crate) fn inner<T: ?Sized>(self) -> Self {
        Self::asking::<T>(self.asked)
    }

    #[inline(always)]
    fn container(self) -> Container {
        Container::named((self.type_name)())
    }

    /// For `serialize_seq`.
    #[inline(always)]
    pub(crate) fn seq(self) -> Order {
        self.asked
            .unwrap_or_else(|| unless_hashed(self.container()))
    }

    /// For `serialize_map`. A struct with `flatten` gives no length, and may hold any map.
    #[inline(always)]
    pub(crate) fn map(self, length: Option<usize>) -> MapOrder {
        match (self.asked, length) {
            (Some(order), _) => MapOrder::Known(order),
            (None, None) => MapOrder::Known(Order::Ignored),
            (None, Some(_)) => match self.container() {
                Container::Hashed => MapOrder::Known(Order::Ignored),
                Container::InsertionOrdered => MapOrder::Known(Order::Counts),
                Container::Document | Container::Tuple | Container::Other => MapOrder::Open,
            },
        }
    }

    /// For `serialize_tuple`, which serde also uses for arrays.
    pub(crate) fn is_unordered_array(self) -> bool {
        self.asked == Some(Order::Ignored) && self.container() != Container::Tuple
    }

    /// For `collect_seq` and `collect_map`, which are given an `I`.
    #[inline(always)]
    pub(crate) fn collected<I>(self) -> Order {
        if let Some(order) = self.asked {
            return order;
        }
        // The optimiser settles the common types at compile time.
        let name = match type_name::<I>().as_bytes() {
            [b'&', b'&', rest @ ..] | [b'&', rest @ ..] => rest,
            name => name,
        };
        // A B-tree's order follows from its contents, so ignoring it loses nothing and makes it
        // equal a hash table.
        if name.starts_with(b"std::collections::hash")
            || name.starts_with(b"hashbrown::")
            || name.starts_with(b"alloc::collections::btree::map::BTreeMap<")
            || name.starts_with(b"alloc::collections::btree::set::BTreeSet<")
        {
            Order::Ignored
        } else if name.starts_with(b"alloc::")
            || name.starts_with(b"[")
            || name.starts_with(b"core::slice::")
            || name.starts_with(b"core::iter::adapters::map::Map<core::slice::")
            || name.starts_with(b"indexmap::")
        {
            Order::Counts
        } else if Container::named(type_name::<I>()) == Container::Hashed {
            Order::Ignored
        } else {
            // An iterator's name may say nothing, where that of its collection does.
            unless_hashed(self.container())
        }
    }
}

#[inline(always)]
fn unless_hashed(container: Container) -> Order {
    match container {
        Container::Hashed => Order::Ignored,
        _ => Order::Counts,
    }
}

impl MapOrder {
    /// The order of an open map whose first entry has a key `K` and this value.
    #[inline(always)]
    pub(crate) fn shown_by<K: ?Sized, V: ?Sized>(value: &V) -> Order {
        match is_ordered_document_entry::<K, V>(value) {
            true => Order::Counts,
            false => Order::Ignored,
        }
    }
}
